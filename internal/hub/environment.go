package hub

import (
	"cmp"
	"io"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"

	"drawbridge/internal/text/textfile"
)

// Each variable also has a twin ending in _FILE, which names a file that holds
// its value.
const (
	envPrefix        = "DRAWBRIDGE_HUB_"
	envData          = envPrefix + "DATA"
	envListen        = envPrefix + "LISTEN"
	envPublicURL     = envPrefix + "PUBLIC_URL"
	envStoreURL      = envPrefix + "STORE_URL"
	envKey           = envPrefix + "KEY"
	envSingleReplica = envPrefix + "SINGLE_REPLICA"
	envPostgresURL   = envPrefix + "POSTGRES_URL"
	envRedisURL      = envPrefix + "REDIS_URL"
	envS3URL         = envPrefix + "S3_URL"
	envS3Region      = envPrefix + "S3_REGION"
	envS3AccessKey   = envPrefix + "S3_ACCESS_KEY"
	envS3SecretKey   = envPrefix + "S3_SECRET_KEY"
	envProxies       = envPrefix + "TRUSTED_PROXIES"
	envAnonymous     = envPrefix + "ANONYMOUS"
	envDocuments     = envPrefix + "CLIENT_DOCUMENTS"
	envEdgeRate      = envPrefix + "EDGE_RATE"
	envMetricsToken  = envPrefix + "METRICS_TOKEN"

	maxSettingFile = 64 << 10
)

// FromEnvironment reads the settings among environ. It also returns the
// variables that look like settings and are not, since they may be misspelt.
func FromEnvironment(environ []string) (c Config, unknown []string, err error) {
	var single, s3URL, proxies, anonymous, documents, rate, clientsOwn string
	settings := map[string]*string{
		envData: &c.Data, envListen: &c.Listen, envPublicURL: &c.PublicURL,
		envStoreURL: &c.StoreURL, envKey: &c.Key, envSingleReplica: &single,
		envPostgresURL: &c.PostgresURL, envRedisURL: &c.RedisURL,
		envS3URL: &s3URL, envS3Region: &c.S3.Region, envS3AccessKey: &c.S3.AccessKey, envS3SecretKey: &c.S3.SecretKey,
		envProxies: &proxies, envAnonymous: &anonymous, envDocuments: &documents, envEdgeRate: &rate,
		envMetricsToken:   &c.MetricsToken,
		envPrefix + "URL": &clientsOwn,
	}
	for _, name := range CatalogueSettings() {
		settings[envPrefix+name] = new(string)
	}
	for _, entry := range environ {
		variable, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		if value == "" || !strings.HasPrefix(variable, envPrefix) {
			continue
		}
		name, inFile := strings.CutSuffix(variable, "_FILE")
		setting := settings[name]
		switch {
		case setting == nil:
			unknown = append(unknown, variable)
			continue
		case *setting != "":
			return c, nil, mistake("both %s and %[1]s_FILE are set", name).Then("unset one")
		case inFile:
			if value, err = readSetting(variable, value); err != nil {
				return c, nil, err
			}
		}
		*setting = value
	}
	c.Settings = Settings{}
	for _, name := range CatalogueSettings() {
		c.Settings[name] = *settings[envPrefix+name]
	}
	if c.SingleReplica, err = onOrOff(envSingleReplica, cmp.Or(single, "off")); err != nil {
		return c, nil, err
	}
	open, err := onOrOff(envAnonymous, cmp.Or(anonymous, "on"))
	if err != nil {
		return c, nil, err
	}
	c.NoAnonymous = !open
	fetched, err := onOrOff(envDocuments, cmp.Or(documents, "on"))
	if err != nil {
		return c, nil, err
	}
	c.NoClientDocuments = !fetched
	if rate != "" {
		if c.EdgeRate, err = strconv.Atoi(rate); err != nil || c.EdgeRate < 1 || c.EdgeRate > 1e9 {
			return c, nil, mistake("%s is %.40q", envEdgeRate, rate).
				Then("set it to a number of requests a second, such as 1000")
		}
	}
	if c.TrustedProxies, err = parseProxies(proxies); err != nil {
		return c, nil, err
	}
	return c, unknown, c.setBucket(s3URL)
}

func readSetting(variable, path string) (string, error) {
	var data []byte
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, maxSettingFile+1))
	}
	if failure, ok := err.(*os.PathError); ok { //nolint:errorlint // os returns it bare
		// The path is left out: it may be the secret itself, in the wrong variable.
		return "", mistake("cannot read the file that %s names: %v", variable, failure.Err).Then("check the path")
	}
	value := strings.TrimSpace(string(textfile.Decode(data)))
	if value == "" || len(data) > maxSettingFile || strings.ContainsAny(value, "\r\n") {
		return "", mistake("%s names %s, which does not hold one line of at most 64 KiB", variable, path).
			Then("put only the value in it")
	}
	return value, err
}

func onOrOff(name, value string) (bool, error) {
	switch strings.ToLower(value) {
	case "on", "true", "yes", "1":
		return true, nil
	case "off", "false", "no", "0":
		return false, nil
	}
	return false, mistake("%s is %q", name, value).Then("set it to on or off")
}

func parseProxies(list string) (proxies []netip.Prefix, err error) {
	for item := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		prefix, err := netip.ParsePrefix(item)
		if address, notOne := netip.ParseAddr(item); notOne == nil {
			prefix, err = address.Unmap().Prefix(address.Unmap().BitLen())
		}
		if err != nil {
			return nil, mistake("%s holds %q, which is not an IP address or range", envProxies, item).
				Then("list the like of 127.0.0.1,10.0.0.0/8")
		}
		proxies = append(proxies, prefix)
	}
	return proxies, nil
}

func (c *Config) setBucket(address string) error {
	if address+c.S3.Region+c.S3.AccessKey+c.S3.SecretKey == "" {
		return nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil ||
		len(strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })) != 1 {
		return mistake("%s must be the service's address followed by a bucket", envS3URL).
			Then("set it to the like of https://s3.example.com/BUCKET")
	}
	if c.S3.AccessKey == "" || c.S3.SecretKey == "" {
		return mistake("S3 needs both %s and %s", envS3AccessKey, envS3SecretKey).Then("set them")
	}
	c.S3.Endpoint = u.Scheme + "://" + u.Host
	c.S3.Bucket = strings.Trim(u.Path, "/")
	return nil
}
