package spectest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const documentURL = "urn:automata:openapi"

// document is the part of an OpenAPI document that describes replies.
type document struct {
	Paths      map[string]pathItem
	Components struct{ Responses map[string]response }

	mu       sync.Mutex // a Compiler caches, and isn't safe for concurrent use
	compiler *jsonschema.Compiler
}

type pathItem struct{ Get, Post, Put, Patch, Delete *operation }

type operation struct{ Responses map[string]response }

type response struct {
	Ref     string `json:"$ref"`
	Headers map[string]struct{ Required bool }
	Content map[string]struct{ Schema json.RawMessage }
}

func load(text []byte) (*document, error) {
	doc := &document{compiler: jsonschema.NewCompiler()}
	if err := json.Unmarshal(text, doc); err != nil {
		return nil, err
	}
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	doc.compiler.DefaultDraft(jsonschema.Draft2020)
	doc.compiler.AssertFormat()
	return doc, doc.compiler.AddResource(documentURL, tree)
}

// check says how a reply departs from the document, if it does.
func (d *document) check(method, path string, status int, header http.Header, body []byte) error {
	template, op := d.route(method, path)
	if op == nil {
		if status == http.StatusNotFound || status == http.StatusMethodNotAllowed {
			return nil
		}
		return errors.New("the route isn't declared")
	}
	// A `default` response is passed over on purpose: it would excuse any status.
	declared, ok := op.Responses[strconv.Itoa(status)]
	if !ok {
		return errors.New("the status isn't declared")
	}
	at := "#" + pointer("paths", template, strings.ToLower(method), "responses", strconv.Itoa(status))
	if declared.Ref != "" {
		at = declared.Ref
		declared = d.Components.Responses[strings.TrimPrefix(at, "#/components/responses/")]
	}
	for name, h := range declared.Headers {
		if h.Required && header.Get(name) == "" {
			return fmt.Errorf("the header %s is missing", name)
		}
	}
	if len(declared.Content) == 0 && len(body) == 0 {
		return nil
	}
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if _, ok := declared.Content[mediaType]; !ok {
		return fmt.Errorf("the media type %q isn't declared", mediaType)
	}
	if mediaType != "application/json" {
		return nil
	}
	return d.validate(at+pointer("content", mediaType, "schema"), body)
}

func (d *document) validate(fragment string, body []byte) error {
	d.mu.Lock()
	schema, err := d.compiler.Compile(documentURL + fragment)
	d.mu.Unlock()
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// route finds a request's operation. As in OpenAPI, a literal segment wins over
// a parameter.
func (d *document) route(method, path string) (best string, found *operation) {
	for template, item := range d.Paths {
		op := map[string]*operation{
			http.MethodGet: item.Get, http.MethodPost: item.Post, http.MethodPut: item.Put,
			http.MethodPatch: item.Patch, http.MethodDelete: item.Delete,
		}[method]
		if op != nil && matches(template, path) && (found == nil || strings.Count(template, "{") < strings.Count(best, "{")) {
			best, found = template, op
		}
	}
	return best, found
}

func matches(template, path string) bool {
	want, got := strings.Split(template, "/"), strings.Split(path, "/")
	if len(want) != len(got) {
		return false
	}
	for i, segment := range want {
		if segment != got[i] && !strings.HasPrefix(segment, "{") {
			return false
		}
	}
	return true
}

// pointer writes a JSON Pointer for a URL's fragment.
func pointer(tokens ...string) string {
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	var b strings.Builder
	for _, token := range tokens {
		b.WriteString("/" + url.PathEscape(escape.Replace(token)))
	}
	return b.String()
}
