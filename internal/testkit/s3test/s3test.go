// Package s3test starts a throwaway S3 server, SeaweedFS, on loopback. It checks
// signatures and has no buckets yet.
package s3test

import (
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"
	"testing"

	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/daemon"
	"drawbridge/internal/testkit/pinned"
)

// A Server is a running S3 service.
type Server struct {
	Endpoint, AccessKey, SecretKey string
}

// Start returns a server that stops when t ends.
func Start(t testing.TB) Server {
	t.Helper()
	bin, err := pinned.SeaweedFS.Find()
	if err != nil {
		testkit.Missing(t, err.Error())
	}
	dir, ports := t.TempDir(), daemon.Ports(t, 8)
	address := "127.0.0.1:" + ports[0]
	s := Server{"http://" + address, rand.Text(), rand.Text()}
	identities := fmt.Sprintf(`{"identities": [{"name": "hub", "credentials": [{"accessKey": %q, "secretKey": %q}],
		"actions": ["Admin", "Read", "Write", "List"]}]}`, s.AccessKey, s.SecretKey)
	testkit.WriteFile(t, filepath.Join(dir, "s3.json"), identities)
	args := []string{
		"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
	}
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
	}
	daemon.Start(t, dir, func() error {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}, filepath.Join(bin, "weed"), args...)
	return s
}
