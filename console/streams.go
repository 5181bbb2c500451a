package console

import (
	"context"
	"net/http"
	"net/url"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/filestream"
)

// sessionHeader is on the calls of the API that a page's script makes. The script can't read the session's token.
const sessionHeader = "X-Session"

// mountStreams lets a session use the routes of the API that no form can stand in for:
// files, a worker's messages, and the events of a gig that is hidden from others.
func (c *console) mountStreams(mux *http.ServeMux, guard *http.CrossOriginProtection, api http.Handler) {
	asSession := guard.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { api.ServeHTTP(w, withSession(w, r)) }))
	either := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(sessionHeader) == "" {
			api.ServeHTTP(w, r)
		} else {
			asSession.ServeHTTP(w, r)
		}
	})
	mux.Handle("POST "+edge.FilesPath, either)
	mux.Handle("POST /v1/gigs/{id}/messages/receive", either)
	mux.HandleFunc("GET /gigs/{id}/events", func(w http.ResponseWriter, r *http.Request) {
		asked := withSession(w, r)
		asked.URL = &url.URL{Path: "/v1/events", RawQuery: url.Values{"gig_id": {r.PathValue("id")}}.Encode()}
		api.ServeHTTP(w, asked)
	})
	mux.HandleFunc("GET /files/{id}", func(w http.ResponseWriter, r *http.Request) { c.download(w, r, api) })
}

func withSession(w http.ResponseWriter, r *http.Request) *http.Request {
	w.Header().Del("Access-Control-Allow-Origin")
	return r.Clone(caller.WithBearer(r.Context(), (&visit{r: r}).cookie(sessionCookie)))
}

// download has the API send a file. A refusal is shown as a page, since a link leads here.
func (c *console) download(w http.ResponseWriter, r *http.Request, api http.Handler) {
	asked := withSession(w, r)
	probe, stop := context.WithCancel(asked.Context())
	_, err := filestream.Open(probe, pb.NewFileServiceClient(c.services), r.PathValue("id"))
	if stop(); err != nil {
		c.serve(w, r, page{load: func(*visit) (any, error) { return nil, fault.From(err) }})
		return
	}
	asked.URL.Path, asked.URL.RawPath = edge.FilesPath+"/"+r.PathValue("id"), ""
	api.ServeHTTP(w, asked)
}
