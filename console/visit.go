package console

import (
	"context"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

const sessionCookie = "automata_session"

// visit is one request for a page. Templates see its exported parts.
type visit struct {
	*console
	ctx    context.Context
	w      http.ResponseWriter
	r      *http.Request
	status int

	Title, Notice string
	// Session is nil for a stranger.
	Session *pb.Token
	// Data is what the page's load gave, and Body the page inside its layout.
	Data    any
	Body    template.HTML
	sent    submission
	outcome outcome
	// repeated is set if the form's order had been placed before.
	repeated bool
}

func (v *visit) cookie(name string) string {
	if c, err := v.r.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

// setCookie makes a cookie part of a form's outcome.
func (v *visit) setCookie(name, value, path string, expires time.Time) {
	v.outcome.cookies = append(v.outcome.cookies, v.newCookie(name, value, path, expires))
}

// newCookie with no value deletes the cookie.
func (v *visit) newCookie(name, value, path string, expires time.Time) *http.Cookie {
	c := &http.Cookie{
		Name: name, Value: value, Path: path, Expires: expires,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(v.PublicURL, "https:"),
	}
	if value == "" {
		c.MaxAge = -1
	}
	return c
}

// resume finds the session. One that has ended is forgotten.
func (v *visit) resume(token string) error {
	v.ctx = caller.WithBearer(v.r.Context(), token)
	if token == "" {
		return nil
	}
	session, err := v.identity.GetSession(v.ctx, &pb.GetSessionRequest{})
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_TOKEN_INVALID) {
		http.SetCookie(v.w, v.newCookie(sessionCookie, "", "/", time.Time{}))
		v.ctx, v.Notice = caller.WithBearer(v.ctx, ""), "Your session has ended."
		return nil
	}
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_WALLET_BANNED) {
		http.SetCookie(v.w, v.newCookie(sessionCookie, "", "/", time.Time{}))
	}
	v.Session = session.GetToken()
	return err
}

// Can reports whether the session has any of the scopes.
func (v *visit) Can(scopes ...string) bool {
	return slices.ContainsFunc(scopes, func(s string) bool { return slices.Contains(v.Session.GetScopes(), wire.Known[pb.Scope](s)) })
}

// Mine reports whether a wallet is the session's.
func (v *visit) Mine(wallet string) bool { return wallet != "" && wallet == v.Session.GetWallet() }

// Query gives a parameter of the page's URL.
func (v *visit) Query(name string) string { return v.r.URL.Query().Get(name) }

// Path is the page's.
func (v *visit) Path() string { return v.r.URL.Path }

// Under reports whether the page is at or below a path.
func (v *visit) Under(path string) bool {
	return v.Path() == path || strings.HasPrefix(v.Path(), path+"/")
}

// With gives the page's URL with one parameter changed.
func (v *visit) With(name, value string) string {
	query := v.r.URL.Query()
	query.Set(name, value)
	return (&url.URL{Path: v.Path(), RawQuery: query.Encode()}).String()
}

// filled reads the named parameters of the URL into a request.
func filled[M proto.Message](v *visit, req M, names ...string) (M, error) {
	values := url.Values{}
	for _, name := range names {
		values.Set(name, strings.TrimSpace(v.Query(name)))
		if err := readUSDC(v.r.URL.Query(), values, name); err != nil {
			return req, err
		}
	}
	if err := wire.UnmarshalQuery(values, req); err != nil {
		return req, fault.Invalid(err)
	}
	return req, nil
}
