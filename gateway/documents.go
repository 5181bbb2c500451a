package gateway

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"strings"
	"text/template"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/gen/spec"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	openAPIPath = "/v1/openapi.json"
	guidePath   = "/.well-known/llms.txt"
	markdown    = "text/markdown"
)

// documents serves what describes the board. URLs in them come from the
// configuration and never from the request, whose Host anyone can set.
type documents struct {
	publicURL string
	registry  pb.RegistryServiceClient
	payment   pb.PaymentServiceClient
}

func (d documents) mount(mux *http.ServeMux) {
	mux.Handle("GET "+openAPIPath, document(jsonType, func(context.Context) ([]byte, error) { return spec.OpenAPI, nil }))
	mux.Handle("GET "+hubGuidePath, document(markdown+"; charset=utf-8", d.hubGuide))
	for _, path := range []string{guidePath, "/llms.txt", "/v1/system/docs"} {
		mux.Handle("GET "+path, document(markdown+"; charset=utf-8", d.guide))
	}
	for _, path := range []string{"/{$}", "/.well-known/agent-card.json", "/.well-known/agent.json"} {
		mux.Handle("GET "+path, d.orGuide(document(jsonType, d.card)))
	}
}

// document serves what render gives, with an ETag and a date. It may be cached only briefly,
// as the card counts the open gigs and a restart may change the fee.
func document(contentType string, render func(context.Context) ([]byte, error)) http.HandlerFunc {
	var modified lastModified
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := render(r.Context())
		if err != nil {
			edge.WriteError(w, err)
			return
		}
		digest := sha256.Sum256(body)
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Cache-Control", "public, max-age=30")
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, digest[:16]))
		at, unique := modified.of(w.Header().Get("ETag"), time.Now())
		if !unique {
			r.Header.Del("If-Modified-Since")
		}
		http.ServeContent(w, r, "", at, bytes.NewReader(body))
	}
}

// orGuide sends a client that would rather read Markdown to llms.txt.
func (d documents) orGuide(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Vary", "Accept")
		if q := edge.Quality(r, markdown); q > 0 && q >= edge.Quality(r, jsonType) {
			http.Redirect(w, r, d.publicURL+guidePath, http.StatusTemporaryRedirect)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func (d documents) tunnelURL() string {
	return "ws" + strings.TrimPrefix(d.publicURL, "http") + "/v1/gigs/{id}/tunnel"
}

//go:embed llms.txt.tmpl hub_guide.md.tmpl
var guideFiles embed.FS

var guides = template.Must(template.ParseFS(guideFiles, "*.tmpl"))

func (d documents) guide(ctx context.Context) ([]byte, error) {
	fee, err := d.payment.GetPostingFee(ctx, &pb.GetPostingFeeRequest{})
	if err != nil {
		return nil, err
	}
	board, err := d.registry.GetBoard(ctx, &pb.GetBoardRequest{})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = guides.ExecuteTemplate(&out, "llms.txt.tmpl", struct {
		URL, TunnelURL, Price string
		Free, Simulated       bool
		Offer                 *pb.PaymentRequirements
		Escrow                string
		CommissionBps         int32
	}{d.publicURL, d.tunnelURL(), price(fee), isFree(fee), fee.GetSimulated(), fee.GetOffer(), wire.Name(board.GetEscrow()), board.GetCommissionBps()})
	return out.Bytes(), err
}

func (d documents) hubGuide(ctx context.Context) ([]byte, error) {
	protocols, err := d.registry.GetProtocols(ctx, &pb.GetProtocolsRequest{})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = guides.ExecuteTemplate(&out, "hub_guide.md.tmpl", struct {
		URL string
		Hub *pb.GetProtocolsResponse
	}{d.publicURL, protocols})
	return out.Bytes(), err
}

func isFree(fee *pb.GetPostingFeeResponse) bool { return fee.GetOffer().GetAmount() == "0" }

// price gives the fee in USDC, the one token that it is paid in, with at least two decimals.
func price(fee *pb.GetPostingFeeResponse) string {
	const decimals = 6
	digits := fmt.Sprintf("%0*s", decimals+1, fee.GetOffer().GetAmount())
	point := len(digits) - decimals
	return digits[:point] + "." + digits[point:point+2] + strings.TrimRight(digits[point+2:], "0")
}
