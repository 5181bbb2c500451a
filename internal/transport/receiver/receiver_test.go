package receiver

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

func TestAnHTTPSReceiverGetsAPostOnlyWithATrustedCertificate(t *testing.T) {
	secret := NewSecret()
	secrets, err := ParseSecrets(secret)
	if err != nil {
		t.Fatal(err)
	}
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	verify := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if body, err := io.ReadAll(req.Body); err != nil || verifier.Verify(body, req.Header) != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	plain, secure := httptest.NewServer(verify), httptest.NewUnstartedServer(verify)
	defer plain.Close()
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	post := func(origin string) string {
		to, err := Parse(origin + "/hunter2")
		if err != nil {
			t.Fatal(err)
		}
		if failure := to.Post(t.Context(), secrets, Message{ID: "msg_1", At: time.Now(), Body: []byte("{}")}); failure != nil {
			return failure.Message
		}
		return "delivered"
	}
	for origin, want := range map[string]string{
		secure.URL: "the certificate is not trusted",
		"https://" + plain.Listener.Addr().String(): "doesn't answer in TLS",
	} {
		if got := post(origin); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s gave %q, want %q and no path", origin, got, want)
		}
	}

	usual := transport
	defer func() { transport = usual }()
	transport = usual.Clone()
	transport.TLSClientConfig.RootCAs = secure.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	if got := post(secure.URL); got != "delivered" {
		t.Errorf("with its certificate trusted, the post gave %q", got)
	}
}
