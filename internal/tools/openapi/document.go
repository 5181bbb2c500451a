package main

import "github.com/google/jsonschema-go/jsonschema"

// The parts of OpenAPI 3.1 that our document uses.

type document struct {
	OpenAPI    string              `json:"openapi"`
	Info       info                `json:"info"`
	Servers    []server            `json:"servers"`
	Tags       []tag               `json:"tags"`
	Paths      map[string]pathItem `json:"paths"`
	Components components          `json:"components"`
}

type info struct {
	Title       string `json:"title"`
	Version     string `json:"version"`
	Description string `json:"description"`
}

type server struct {
	URL string `json:"url"`
}

type tag struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// pathItem holds operations by their HTTP method, in lower case.
type pathItem map[string]*operation

type operation struct {
	ID          string           `json:"operationId"`
	Tags        []string         `json:"tags"`
	Summary     string           `json:"summary,omitempty"`
	Description string           `json:"description,omitempty"`
	Deprecated  bool             `json:"deprecated,omitempty"`
	Security    []requirement    `json:"security"`
	Parameters  []parameter      `json:"parameters,omitempty"`
	RequestBody *requestBody     `json:"requestBody,omitempty"`
	Responses   map[int]response `json:"responses"`
}

// requirement holds scopes by the name of a security scheme.
type requirement map[string][]string

// parameter is also a header of a response, which has no name or place.
type parameter struct {
	Ref         string             `json:"$ref,omitempty"`
	Name        string             `json:"name,omitempty"`
	In          string             `json:"in,omitempty"`
	Description string             `json:"description,omitempty"`
	Required    bool               `json:"required,omitempty"`
	Deprecated  bool               `json:"deprecated,omitempty"`
	Schema      *jsonschema.Schema `json:"schema,omitempty"`
}

type requestBody struct {
	Required bool    `json:"required"`
	Content  content `json:"content"`
}

type response struct {
	Ref         string               `json:"$ref,omitempty"`
	Description string               `json:"description,omitempty"`
	Headers     map[string]parameter `json:"headers,omitempty"`
	Content     content              `json:"content,omitempty"`
}

// content holds bodies by their media type.
type content map[string]media

type media struct {
	Schema *jsonschema.Schema `json:"schema"`
	// EventData describes each event of a stream, which 3.1 has no keyword for.
	EventData *jsonschema.Schema `json:"x-event-data,omitempty"`
}

type components struct {
	SecuritySchemes map[string]securityScheme     `json:"securitySchemes"`
	Headers         map[string]parameter          `json:"headers"`
	Responses       map[string]response           `json:"responses"`
	Schemas         map[string]*jsonschema.Schema `json:"schemas"`
}

type securityScheme struct {
	Type        string `json:"type"`
	Scheme      string `json:"scheme"`
	Description string `json:"description"`
}

func jsonContent(s *jsonschema.Schema) content { return content{"application/json": {Schema: s}} }

func anyOf(choices ...*jsonschema.Schema) *jsonschema.Schema {
	if len(choices) == 1 {
		return choices[0]
	}
	return &jsonschema.Schema{AnyOf: choices}
}
