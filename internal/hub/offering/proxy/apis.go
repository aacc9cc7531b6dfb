package proxy

import (
	"net/http"
	"net/url"
)

// An API is one row of the catalogue.
type API struct {
	Name string
	// Makers has each provider's own address, by the prefix that picks it in a model's name.
	// The one without a prefix gets every other request. An address is "" if the operator must give it.
	Makers map[string]string
	// TenantCap and HubCap are the default allowances for a day, in the unit.
	TenantCap, HubCap int64
	Unit              string

	about, example string
	// routes are all that is passed on. Tenants share the provider's account, so none may read what is stored there.
	routes []string
	sign   func(out *http.Request, key string)
	// prepare checks and amends a request, and sets its estimate.
	prepare func(*exchange) error
	// cost is what a reply, or one event of a stream, says that the request has used. It is 0 if that says nothing.
	cost func(reply) int64
}

// local is the gateway's prefix for a model server of the operator's own.
const local = "local"

// The default allowances for a day, each in the unit of its API.
const (
	modelTenantCap     = 1_000_000
	modelHubCap        = 10_000_000
	speechTenantCap    = 3600
	speechHubCap       = 36_000
	searchTenantCap    = 200
	searchHubCap       = 2000
	weatherTenantCap   = 200
	weatherHubCap      = 1000
	geocodingTenantCap = 100
	geocodingHubCap    = 300
)

// APIs are the offerings that pass requests on to a provider.
var APIs = []API{
	{
		Name: "openai-api", Makers: map[string]string{"": "https://api.openai.com"},
		Unit: "tokens", TenantCap: modelTenantCap, HubCap: modelHubCap,
		about: "OpenAI's models, through its own client. " +
			"Set the client's baseURL to this resource's URL followed by /v1.",
		example: `curl -sS "URL/v1/responses?key=$APPLICATION_KEY" -H 'Content-Type: application/json' \
  -d '{"model":"gpt-5-mini","input":"Say hello"}'`,
		routes: append([]string{"GET /v1/models", "GET /v1/models/ID"}, modelRoutes...),
		sign:   inHeader("Authorization", "Bearer "), prepare: prepareModelCall, cost: reply.tokens,
	},
	{
		Name: "ai-gateway",
		Makers: map[string]string{
			"": "", local: "", "openai": "https://api.openai.com", "anthropic": "https://api.anthropic.com",
			"google": "https://generativelanguage.googleapis.com/v1beta/openai", "xai": "https://api.x.ai",
		},
		Unit: "tokens", TenantCap: modelTenantCap, HubCap: modelHubCap,
		about: "Several providers' models in OpenAI's format. " +
			"Set the client's baseURL to this resource's URL followed by /v1, and name a model as PROVIDER/MODEL.",
		example: `curl -sS "URL/v1/chat/completions?key=$APPLICATION_KEY" -H 'Content-Type: application/json' \
  -d '{"model":"local/llama3.2","messages":[{"role":"user","content":"Say hello"}]}'`,
		routes: modelRoutes,
		sign:   inHeader("Authorization", "Bearer "), prepare: prepareModelCall, cost: reply.tokens,
	},
	{
		Name: "deepgram-api", Makers: map[string]string{"": "https://api.deepgram.com"},
		Unit: "seconds", TenantCap: speechTenantCap, HubCap: speechHubCap,
		about: "Deepgram's speech to text, and text to speech. GET /v1/listen is a WebSocket for live audio, " +
			"which needs encoding=linear16, a sample_rate and one channel.",
		example: `curl -sS "URL/v1/listen?model=nova-3&key=$APPLICATION_KEY" -H 'Content-Type: application/json' \
  -d '{"url":"https://example.com/talk.wav"}'`,
		routes: []string{"POST /v1/listen", "GET /v1/listen", "POST /v1/speak"},
		sign:   inHeader("Authorization", "Token "), prepare: prepareSpeech, cost: reply.seconds,
	},
	{
		Name: "exa-api", Makers: map[string]string{"": "https://api.exa.ai"},
		Unit: "requests", TenantCap: searchTenantCap, HubCap: searchHubCap,
		about: "Exa's search of the web, through its own client. Give it this resource's URL as its base URL.",
		example: `curl -sS "URL/search?key=$APPLICATION_KEY" -H 'Content-Type: application/json' \
  -d '{"query":"moats"}'`,
		routes: []string{"POST /search", "POST /contents", "POST /findSimilar", "POST /answer", "POST /context"},
		sign:   inHeader("X-Api-Key", ""),
	},
	{
		Name: "openweather-api", Makers: map[string]string{"": "https://api.openweathermap.org"},
		Unit: "requests", TenantCap: weatherTenantCap, HubCap: weatherHubCap,
		about: "OpenWeather's current weather and forecast, by q, by lat and lon, or by zip. " +
			"It is always metric, and JSON.",
		example: `curl -sS "URL/data/2.5/weather?q=London&key=$APPLICATION_KEY"`,
		routes:  []string{"GET /data/2.5/weather", "GET /data/2.5/forecast"},
		sign:    inQuery("appid"),
		prepare: func(x *exchange) error {
			x.query.Set("units", "metric")
			x.query.Set("mode", "json")
			return nil
		},
	},
	{
		Name: "google-geocoding-api", Makers: map[string]string{"": "https://maps.googleapis.com"},
		Unit: "requests", TenantCap: geocodingTenantCap, HubCap: geocodingHubCap,
		about:   "Google's geocoding: the place of an address, or the address of a latlng.",
		example: `curl -sS "URL/maps/api/geocode/json?address=Tower+Bridge&key=$APPLICATION_KEY"`,
		routes:  []string{"GET /maps/api/geocode/json"},
		sign:    inQuery("key"), cost: reply.freeUnlessOK,
	},
}

var modelRoutes = []string{
	"POST /v1/responses", "POST /v1/chat/completions", "POST /v1/embeddings", "POST /v1/images/generations",
}

func inHeader(name, scheme string) func(*http.Request, string) {
	return func(out *http.Request, key string) { out.Header.Set(name, scheme+key) }
}

func inQuery(name string) func(*http.Request, string) {
	return func(out *http.Request, key string) { out.URL.RawQuery += "&" + name + "=" + url.QueryEscape(key) }
}
