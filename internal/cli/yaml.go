package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/automata-board/automata/internal/transport/brief"
)

// asJSON gives a JSON or YAML object as compact JSON, with its order and its digits kept.
// terms is set for the object of a terms file.
func asJSON(text string, terms bool) (string, error) {
	value := jsontext.Value(text)
	if !json.Valid(value) {
		root, err := parseYAML(text)
		if err != nil {
			return "", explainSyntax(text, err)
		}
		if terms {
			typeTerms(root)
		}
		if value, err = appendYAML(nil, root); err != nil {
			return "", err
		}
	}
	if value.Kind() != '{' {
		return "", errors.New("expected a JSON or YAML object, with names and values")
	}
	err := value.Compact(jsontext.AllowDuplicateNames(false))
	return string(value), err
}

// explainSyntax names the mistakes for which the YAML parser's words are of little help.
func explainSyntax(text string, yamlErr error) error {
	start := strings.TrimSpace(text)
	switch syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(any))); {
	case broken && strings.HasPrefix(start, "{"):
		return fmt.Errorf("line %d: not JSON: %w", strings.Count(text[:max(syntax.Offset-1, 0)], "\n")+1, syntax)
	case strings.HasPrefix(start, "```"):
		return errors.New("remove the lines of backticks around the text")
	case strings.HasPrefix(start, "//"):
		return errors.New("remove the // comment: JSON has none, and those of YAML start with #")
	case strings.Contains(text, "\n\t"):
		return fmt.Errorf("%w; YAML is indented with spaces, never with tabs", yamlErr)
	case strings.Contains(text, ":\u00a0"):
		return fmt.Errorf("%w; a colon is followed by a no-break space, in place of a plain one", yamlErr)
	}
	return fmt.Errorf("this is neither JSON nor YAML: %w", yamlErr)
}

func parseYAML(text string) (*yaml.Node, error) {
	var document, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, errors.New("it holds only comments")
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&next); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if err == nil && next.Content[0].Tag != "!!null" {
		return nil, fmt.Errorf("line %d: a second document starts", next.Line)
	}
	// Decoding refuses repeated keys, and aliases that contain themselves or multiply.
	return document.Content[0], document.Decode(new(any))
}

func appendYAML(out []byte, n *yaml.Node) (_ []byte, err error) {
	switch n.Kind {
	case yaml.AliasNode:
		return appendYAML(out, n.Alias)
	case yaml.ScalarNode:
		scalar, err := yamlScalar(n)
		return append(out, scalar...), err
	default:
	}
	brackets, step := "[]", 1
	if n.Kind == yaml.MappingNode {
		brackets, step = "{}", 2
	}
	out = append(out, brackets[0])
	for i := 0; i < len(n.Content); i += step {
		if i > 0 {
			out = append(out, ',')
		}
		if key := n.Content[i]; n.Kind == yaml.MappingNode {
			if key.Kind != yaml.ScalarNode || key.Tag == "!!merge" {
				return nil, fmt.Errorf("line %d: a key must be a plain name", key.Line)
			}
			out = append(out, brief.Quote(key.Value)+":"...)
		}
		if out, err = appendYAML(out, n.Content[i+step-1]); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

func yamlScalar(n *yaml.Node) (string, error) {
	switch n.Tag {
	case "!!null":
		return "null", nil
	case "!!bool":
		return strings.ToLower(n.Value), nil
	case "!!int", "!!float":
		if !json.Valid([]byte(n.Value)) {
			return "", fmt.Errorf("line %d: write %s as a plain decimal number, or put it in quotes", n.Line, n.Value)
		}
		return n.Value, nil
	default:
		return brief.Quote(n.Value), nil
	}
}
