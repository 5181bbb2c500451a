// Package spec embeds the two documents that `make generate` derives from the
// protos. Callers must not change them.
package spec

import _ "embed"

// OpenAPI is the OpenAPI 3.1 document of the REST API, as JSON.
//
//go:embed openapi.json
var OpenAPI []byte

// Descriptors is a FileDescriptorSet of automata.v1, without its imports. It
// has the comments, which the descriptors in generated Go code lack.
//
//go:embed descriptors.binpb
var Descriptors []byte
