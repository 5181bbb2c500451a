package console

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
)

// refusals are what people are told where the API's message is for programs.
var refusals = map[pb.ErrorReason]string{
	pb.ErrorReason_ERROR_REASON_STALE_REVISION:  "This has changed since the page was loaded, so nothing was done. Read it again, and then send the form once more.",
	pb.ErrorReason_ERROR_REASON_STALE_DELIVERY:  "A newer result has been delivered, so nothing was done. Read that one first.",
	pb.ErrorReason_ERROR_REASON_SCOPE_MISSING:   "This session isn't allowed to do that. If your wallet is, sign out and sign in again with your browser's wallet.",
	pb.ErrorReason_ERROR_REASON_ROUTE_NOT_FOUND: "There is no page at this address.",
}

// programWords finds names such as work_minutes, AWAITING_SCOPE and DELIVERED.
var programWords = regexp.MustCompile(`\b([A-Za-z]+(_[A-Za-z]+)+|[A-Z]{6,}|OPEN|HELD|PAID|VOID|OWNED)\b`)

// plain puts a message of the API in people's words.
func plain(message string) string {
	return sentence(programWords.ReplaceAllStringFunc(message, func(name string) string { return strings.ToLower(words(name)) }))
}

// explain gives a refusal in people's words.
func explain(refusal *fault.Error) string {
	if len(refusal.Violations) > 0 {
		return explainFields(refusal.Violations)
	}
	if refusal.Reason == pb.ErrorReason_ERROR_REASON_WALLET_BANNED {
		return sentence(refusal.Message) // it quotes an operator, whose words must stay as they are
	}
	return cmp.Or(refusals[refusal.Reason], plain(strings.TrimPrefix(refusal.Message, "invalid request: ")))
}

var camelHump = regexp.MustCompile(`([a-z])([A-Z])`)

func explainFields(violations []*pb.FieldViolation) string {
	var all []string
	for _, v := range violations {
		all = append(all, plain("the "+strings.ToLower(camelHump.ReplaceAllString(fieldOf(v), "$1 $2"))+" "+v.GetMessage()))
	}
	return strings.Join(all, " ")
}

// fieldOf gives the name of the input that a violation is about.
func fieldOf(v *pb.FieldViolation) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(v.GetField(), "payload."), "[")
	return name
}

func prefersHTML(r *http.Request) bool {
	q := edge.Quality(r, "text/html")
	return q > 0 && q >= max(edge.Quality(r, "text/markdown"), edge.Quality(r, "application/json"))
}

// withNotFoundPage shows a browser a page where the API would answer 404.
func (c *console) withNotFoundPage(api http.Handler) http.Handler {
	missing := page{load: func(*visit) (any, error) { return nil, fault.New(pb.ErrorReason_ERROR_REASON_ROUTE_NOT_FOUND, "") }}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || !prefersHTML(r) {
			api.ServeHTTP(w, r)
			return
		}
		caught := &notFoundCatcher{ResponseWriter: w}
		if api.ServeHTTP(caught, r); caught.notFound {
			w.Header().Del("Content-Length")
			c.serve(w, r, missing)
		}
	})
}

// notFoundCatcher drops a 404, and passes any other reply on.
type notFoundCatcher struct {
	http.ResponseWriter
	notFound bool
}

func (w *notFoundCatcher) WriteHeader(status int) {
	if w.notFound = status == http.StatusNotFound; !w.notFound {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *notFoundCatcher) Write(p []byte) (int, error) {
	if w.notFound {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

// Unwrap lets an event stream be flushed.
func (w *notFoundCatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }
