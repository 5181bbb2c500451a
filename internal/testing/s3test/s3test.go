// Package s3test gives tests a real S3-compatible store: SeaweedFS, on loopback.
// Where it isn't installed, it skips the test and says so.
package s3test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"
)

// The only key that the store takes.
const (
	KeyID  = "automata"
	Secret = "a-secret-for-tests"
)

// required names the variable that makes a missing SeaweedFS a failure.
const required = "AUTOMATA_TEST_REQUIRE_S3"

// A Store serves all the tests of a package. It starts on first use, and TestMain must stop it.
type Store struct {
	once    sync.Once
	running *server
	err     error
}

// Stop ends the store and deletes its data.
func (s *Store) Stop() {
	if s.running != nil {
		s.running.remove()
	}
}

// A Prefix is one test's part of a bucket.
type Prefix struct {
	// Endpoint and URL are the values for --s3-endpoint and --files.
	Endpoint, URL string

	t      testing.TB
	client *minio.Client
	prefix string
}

// Prefix gives an empty one.
func (s *Store) Prefix(t testing.TB) *Prefix {
	t.Helper()
	s.once.Do(func() {
		if s.running, s.err = start(); errors.Is(s.err, errNotInstalled) {
			announceSkip()
		}
	})
	if errors.Is(s.err, errNotInstalled) && os.Getenv(required) == "" {
		t.Skip(s.err)
	} else if s.err != nil {
		t.Fatal(s.err)
	}
	client, prefix := s.running.client, "boards/"+rand.Text()+"/"
	return &Prefix{Endpoint: client.EndpointURL().String(), URL: "s3://" + bucket + "/" + prefix, t: t, client: client, prefix: prefix}
}

// announceSkip writes to the terminal, as go test hides the output of a package that passes.
func announceSkip() {
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		defer terminal.Close()
		folder, _ := os.Getwd()
		fmt.Fprintf(terminal, "skipped the tests in %s that need SeaweedFS: %v\n", folder, errNotInstalled)
	}
}

// List names the objects, and the uploads in parts that haven't ended. The latter end in ".part".
func (p *Prefix) List() (names []string) {
	p.t.Helper()
	add := func(key string, err error) {
		if err != nil {
			p.t.Fatal(err)
		}
		names = append(names, strings.TrimPrefix(key, p.prefix))
	}
	for upload := range p.client.ListIncompleteUploads(p.t.Context(), bucket, p.prefix, true) {
		add(upload.Key+".part", upload.Err)
	}
	for object := range p.client.ListObjects(p.t.Context(), bucket, minio.ListObjectsOptions{Prefix: p.prefix, Recursive: true}) {
		add(object.Key, object.Err)
	}
	return names
}

// Copy stores a local file under a name, as an operator's own tool would.
func (p *Prefix) Copy(name, from string) {
	p.t.Helper()
	if _, err := p.client.FPutObject(p.t.Context(), bucket, p.prefix+name, from, minio.PutObjectOptions{}); err != nil {
		p.t.Fatal(err)
	}
}
