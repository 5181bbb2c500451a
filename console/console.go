// Package console serves the board, the hub and missions to a browser. Pages are
// rendered here from gRPC replies, and each form is one RPC; it holds no rule.
package console

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
)

//go:embed templates static
var files embed.FS

// templates are parsed when the first page is asked for.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(formats).ParseFS(files, "templates/*.html"))
})

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

// Config is what the console can't learn from the services.
type Config struct {
	// PublicURL has no trailing slash. If it is https, so must the cookies' requests be.
	PublicURL string
	// WalletRPC, if set, is the JSON-RPC URL that a browser's wallet is given when it doesn't know the network.
	WalletRPC string
	// Clock is the services'. The default is the system's.
	Clock interface{ Now() time.Time }
}

func (c Config) now() time.Time {
	if c.Clock == nil {
		return time.Now()
	}
	return c.Clock.Now()
}

type console struct {
	Config
	services   grpc.ClientConnInterface
	registry   pb.RegistryServiceClient
	payments   pb.PaymentServiceClient
	identity   pb.IdentityServiceClient
	moderation pb.ModerationServiceClient
	operator   pb.OperatorServiceClient
	actions    map[string]action
	repeats    *repeats
}

// page is a path, the template that shows it, and the reads that fill that.
type page struct {
	path, template, title string
	load                  func(*visit) (any, error)
	// private pages ask a stranger to sign in.
	private bool
	// queue is set for a list in which the next item takes the place of one that is decided.
	queue bool
	// download, in place of a template, writes a file. It gives an error only before it has written.
	download func(*visit) error
}

// New returns a handler that serves the pages, and leaves all else to next.
func New(services grpc.ClientConnInterface, config Config, next http.Handler) http.Handler {
	services = edge.Conn(services, caller.Console)
	c := &console{
		Config: config, services: services, registry: pb.NewRegistryServiceClient(services),
		payments: pb.NewPaymentServiceClient(services), identity: pb.NewIdentityServiceClient(services),
		moderation: pb.NewModerationServiceClient(services), operator: pb.NewOperatorServiceClient(services),
		actions: merge(accountActions, marketActions, buyingActions, sellingActions, walletActions, hubActions, staffActions,
			abuseActions, takedownActions, dataActions, keyActions, webhookActions, doctorActions),
		repeats: newRepeats(),
	}
	guard := http.NewCrossOriginProtection()
	// Behind a proxy, Host may not be the public one. The server has checked the URL's form.
	_ = guard.AddTrustedOrigin(config.PublicURL)

	mux := http.NewServeMux()
	mux.Handle("/", c.withNotFoundPage(next))
	c.mountStreams(mux, guard, next)
	mux.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=300")
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
	})
	for _, p := range slices.Concat(boardPages, walletPages, workspacePages, marketPages, buyingPages, accountPages, hubPages, staffPages,
		abusePages, takedownPages, dataPages, keyPages, webhookPages, incomePages, doctorPages) {
		serve := guard.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, p) }))
		if p.path == "/{$}" {
			serve = forBrowsers(serve, next)
		}
		mux.Handle("GET "+p.path, serve)
		mux.Handle("POST "+p.path, serve)
	}
	return mux
}

// forBrowsers shares a path between a page and a document for programs.
func forBrowsers(page, other http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Vary", "Accept")
		if prefersHTML(r) {
			page.ServeHTTP(w, r)
		} else {
			other.ServeHTTP(w, r)
		}
	})
}

func (c *console) serve(w http.ResponseWriter, r *http.Request, p page) {
	h := w.Header()
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	h.Del("Access-Control-Allow-Origin")

	v := &visit{console: c, w: w, r: r, Title: p.title, status: http.StatusOK}
	alone := v.takeNotice()
	err := v.resume(v.cookie(sessionCookie))
	if err == nil && r.Method == http.MethodPost {
		var next string
		if next, err = v.post(p); next != "" {
			http.Redirect(w, r, next, http.StatusSeeOther)
			return
		}
	}
	name := p.template
	switch {
	case err != nil:
	case alone:
		name = "decided"
	case v.Session == nil && (p.private || v.signingIn()):
		name = "signin"
	case p.download != nil:
		if err = p.download(v); err == nil {
			return
		}
	case p.load != nil:
		v.Data, err = p.load(v)
	}
	if refused := fault.From(err); refused != nil {
		name, v.status, v.Title, v.Data = "problem", refused.HTTPStatus(), words(http.StatusText(refused.HTTPStatus())), explain(refused)
		if refused.Reason == pb.ErrorReason_ERROR_REASON_WALLET_BANNED {
			name = "banned"
		}
	}
	c.render(v, name)
}

func (c *console) render(v *visit, name string) {
	// The page comes first, so that the layout knows whether its form showed the error.
	var body, whole bytes.Buffer
	err := templates().ExecuteTemplate(&body, name, v)
	if v.Body = template.HTML(body.String()); err == nil {
		err = templates().ExecuteTemplate(&whole, "layout", v)
	}
	if err != nil {
		edge.WriteError(v.w, fault.New(pb.ErrorReason_ERROR_REASON_INTERNAL, "the page can't be shown: %v", err))
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(v.status)
	_, _ = whole.WriteTo(v.w) // a client that has gone can't be told
}
