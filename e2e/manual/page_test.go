package manual_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// root is the top of the repository. Other paths in this package are relative to it.
const root = "../.."

// page is a Markdown file, parsed as GitHub parses it.
type page struct {
	source []byte
	tree   ast.Node
}

func parsePage(source []byte) page {
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	return page{source, parser.Parse(text.NewReader(source))}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// nodesOf gives the nodes of one type under parent, in the page's order.
func nodesOf[T ast.Node](parent ast.Node) (found []T) {
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		if node, ok := child.(T); ok {
			found = append(found, node)
		}
		found = append(found, nodesOf[T](child)...)
	}
	return found
}
