package board

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
)

func TestEveryCallToCDPCarriesItsOwnValidJWT(t *testing.T) {
	t.Parallel()
	edPublic, edKey, _ := ed25519.GenerateKey(nil)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	pkcs8, _ := x509.MarshalPKCS8PrivateKey(ecKey)
	sec1, _ := x509.MarshalECPrivateKey(ecKey)
	for _, key := range []struct {
		algorithm, secret string
		public            any
	}{
		{"EdDSA", base64.StdEncoding.EncodeToString(edKey), edPublic},
		{"ES256", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8})), ecKey.Public()},
		{"ES256", strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: sec1})), "\n", `\n`), ecKey.Public()},
	} {
		t.Run(key.algorithm, func(t *testing.T) {
			b, r := remoteBoard(t, func(c *server.Config) {
				c.FacilitatorAuth, c.Credentials = "cdp", server.Credentials{CDPKeyID: "key-1", CDPKeySecret: key.secret}
			})
			b.post()
			nonces := map[any]bool{}
			for _, endpoint := range []string{"supported", "verify", "settle"} {
				call := r.Received(endpoint)[0]
				var claims struct {
					jwt.RegisteredClaims
					URIs []string `json:"uris"`
				}
				token, err := jwt.ParseWithClaims(strings.TrimPrefix(call.Authorization, "Bearer "), &claims,
					func(*jwt.Token) (any, error) { return key.public, nil }, jwt.WithValidMethods([]string{key.algorithm}),
					jwt.WithIssuer("cdp"), jwt.WithSubject("key-1"), jwt.WithExpirationRequired(), jwt.WithIssuedAt())
				b.OK(err)
				equal(t, "kid", token.Header["kid"], "key-1")
				equal(t, "typ", token.Header["typ"], "JWT")
				equal(t, "uris", strings.Join(claims.URIs, ","), call.Method+" "+r.Listener.Addr().String()+"/x402/"+endpoint)
				equal(t, "the lifetime", claims.ExpiresAt.Sub(claims.NotBefore.Time).Seconds(), 120)
				nonces[token.Header["nonce"]] = true
			}
			equal(t, "the number of nonces", len(nonces), 3)
		})
	}
}

func TestStartNamesWhatIsWrongWithARemoteFacilitatorAndQuotesNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "s3cret"
	r := facilitatortest.Start(t, httptest.NewServer)
	supported := func(status int, body string) func(*server.Config) {
		return func(*server.Config) { r.Next("supported", replying(status, body)) }
	}
	for want, edit := range map[string]func(*server.Config){
		"--pay-to":                    func(c *server.Config) { c.PayTo = "" },
		"--facilitator-url: needs":    func(c *server.Config) { c.FacilitatorURL = "" },
		"no user, password":           func(c *server.Config) { c.FacilitatorURL = strings.Replace(r.URL, "//", "//me:"+secret+"@", 1) },
		"HTTP 200 with no x402 reply": func(c *server.Config) { c.FacilitatorURL = r.URL + "/" + secret },
		"--facilitator-mode":          func(c *server.Config) { c.FacilitatorMode = "real" },
		"must be https":               func(c *server.Config) { c.Environment = "production" },
		"X402_FACILITATOR_TOKEN":      func(c *server.Config) { c.FacilitatorAuth = "bearer" },
		"must be none, bearer or cdp": func(c *server.Config) { c.FacilitatorAuth = secret },
		"CDP_API_KEY_ID":              func(c *server.Config) { c.FacilitatorAuth = "cdp" },
		"--chain-rpc":                 func(c *server.Config) { c.ChainRPC = r.URL + "/" + secret },
		"exact on eip155:8453":        func(c *server.Config) { c.Network, c.AllowMainnet = "eip155:8453", true },
		"check the credentials":       supported(401, secret),
		"doesn't list x402 version 2": supported(200, `{"kinds":[{"x402Version":1,"scheme":"exact","network":"eip155:84532"}]}`),
		`moved to "https://moved.invalid/v2"`: func(*server.Config) {
			r.Next("supported", http.RedirectHandler("https://moved.invalid/v2/supported?key="+secret, http.StatusPermanentRedirect).ServeHTTP)
		},
		"--post-fee: CDP's facilitator settles nothing under 1000": func(c *server.Config) { c.FacilitatorAuth, c.PostFee = "CDP", "999" },
		"CDP_API_KEY_SECRET: it is": func(c *server.Config) {
			c.FacilitatorAuth, c.Credentials = "cdp", server.Credentials{CDPKeyID: "k", CDPKeySecret: secret}
		},
	} {
		c := server.Defaults()
		c.Listen, c.GRPCListen, c.Data = "127.0.0.1:0", "127.0.0.1:0", t.TempDir()
		r.Use(&c)
		edit(&c)
		s, err := server.Start(t.Context(), c)
		if err == nil {
			_ = s.Stop(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("the start gave %v, want %q and no secret", err, want)
		}
	}
}

func TestProductionStartsWithARemoteFacilitatorThatIsBrieflyBusy(t *testing.T) {
	t.Parallel()
	const token = "token-of-the-board"
	r, roots := facilitatortest.Start(t, httptest.NewTLSServer), filepath.Join(t.TempDir(), "roots.pem")
	r.Next("supported", replying(429, ""))
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := binarytest.Command(t, "serve", "--listen=127.0.0.1:0", "--grpc-listen=127.0.0.1:0", "--public-url=https://localhost", "--facilitator-auth=bearer")
	cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+roots, "ENVIRONMENT=production", "FACILITATOR_MODE=remote",
		"X402_FACILITATOR_URL="+r.URL+"/x402", "X402_PAY_TO="+remotePayTo, "X402_FACILITATOR_TOKEN="+token)
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var logs string
	for lines := bufio.NewScanner(stderr); !logged(logs, `"serving"`) && lines.Scan(); {
		logs += lines.Text() + "\n"
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if !logged(logs, `"serving"`) || logged(logs, token) {
		t.Fatalf("want a start that doesn't show the token, got:\n%s", logs)
	}
	equal(t, "Authorization", r.Received("supported")[1].Authorization, "Bearer "+token)
}
