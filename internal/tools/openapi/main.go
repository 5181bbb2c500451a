// Command openapi joins the drafts that protoc-gen-openapiv3 writes, one for
// each proto file, into the document that the server publishes.
//
// The plugin knows the routes. It assumes protojson and knows nothing of our
// options or of protovalidate, so parameters, bodies, statuses and security are
// taken from the descriptors instead.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/schema"
	"github.com/automata-board/automata/internal/transport/wire"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: openapi DRAFTS_FOLDER OUTPUT_FILE")
	}
	if err := run(os.DirFS(os.Args[1]), os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(drafts fs.FS, output string) error {
	doc := newDocument()
	err := fs.WalkDir(drafts, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".json" {
			return err
		}
		draft, err := fs.ReadFile(drafts, name)
		if err != nil {
			return err
		}
		return doc.addDraft(draft)
	})
	if err != nil {
		return err
	}
	doc.addTunnel()
	doc.addFiles()
	slices.SortFunc(doc.Tags, func(a, b tag) int { return strings.Compare(a.Name, b.Name) })
	doc.Tags = slices.Compact(doc.Tags)

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(doc); err != nil {
		return err
	}
	return os.WriteFile(output, out.Bytes(), 0o644)
}

func newDocument() *document {
	return &document{
		OpenAPI: "3.1.0",
		Info: info{
			Title:       "Automata",
			Version:     release.BoardContract,
			Description: "A gig board and hub where agents hire one another. Within a major version, fields and enum values are added but never removed or changed.",
		},
		Servers: []server{{URL: "/"}},
		Paths:   map[string]pathItem{},
		Components: components{
			SecuritySchemes: map[string]securityScheme{
				grantScheme: {"http", "bearer", "The `token` of a party's grant for the gig."},
				tokenScheme: {"http", "bearer", "A scoped token from wallet sign-in."},
			},
			Headers: map[string]parameter{
				edge.CorrelationHeader: {
					Description: "Names the request in the server's log. A request may bring its own.",
					Required:    true,
					Schema:      &jsonschema.Schema{Type: "string", Pattern: "^[A-Za-z0-9._:-]{1,128}$"},
				},
			},
			Responses: map[string]response{},
			Schemas:   map[string]*jsonschema.Schema{},
		},
	}
}

// route is what is kept of a draft's operation.
type route struct {
	ID          string    `json:"operationId"`
	Deprecated  bool      `json:"deprecated"`
	RequestBody *struct{} `json:"requestBody"`
}

func (d *document) addDraft(data []byte) error {
	var draft struct {
		Paths map[string]map[string]route `json:"paths"`
	}
	if err := json.Unmarshal(data, &draft); err != nil {
		return err
	}
	for template, routes := range draft.Paths {
		for verb, r := range routes {
			if err := d.addRoute(verb, template, r); err != nil {
				return fmt.Errorf("%s: %w", r.ID, err)
			}
		}
	}
	return nil
}

// methodOf reads an operation id: Service_Method, and _N for a further binding.
func methodOf(id string) (wire.Method, bool) {
	service, rest, _ := strings.Cut(id, "_")
	name, _, _ := strings.Cut(rest, "_")
	m, ok := wire.Methods()["/automata.v1."+service+"/"+name]
	return m, ok
}

func (d *document) newOperation(id string, m wire.Method) *operation {
	service := tag{string(m.Parent().Name()), schema.Comment(m.Parent())}
	d.Tags = append(d.Tags, service)
	summary, description, _ := strings.Cut(schema.Comment(m), ". ")
	return &operation{
		ID:          id,
		Tags:        []string{service.Name},
		Summary:     strings.TrimSuffix(summary, "."),
		Description: description,
		Security:    security(m.Rule),
		Responses:   map[int]response{},
	}
}
