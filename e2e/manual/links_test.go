package manual_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
)

var repository = os.DirFS(root)

// filesEndingIn lists the project's own files that have one of the endings.
func filesEndingIn(t *testing.T, endings ...string) (files []string) {
	t.Helper()
	err := fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		hidden := strings.HasPrefix(name, ".") && file != "."
		if entry.IsDir() && (hidden || name == "node_modules" || name == "dist") {
			return fs.SkipDir
		}
		if !entry.IsDir() && slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) }) {
			files = append(files, file)
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files that end in %v: %v", len(files), endings, err)
	}
	return files
}

// links gives the targets of the page's links and images, leaving out those on other sites.
func (p page) links() (targets []string) {
	for _, link := range nodesOf[*ast.Link](p.tree) {
		targets = append(targets, string(link.Destination))
	}
	for _, image := range nodesOf[*ast.Image](p.tree) {
		targets = append(targets, string(image.Destination))
	}
	return slices.DeleteFunc(targets, func(target string) bool {
		u, err := url.Parse(target)
		return err == nil && u.IsAbs()
	})
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// anchors gives the id that GitHub makes for each heading.
func (p page) anchors() (ids []string) {
	seen := map[string]int{}
	for _, heading := range nodesOf[*ast.Heading](p.tree) {
		var title strings.Builder
		for _, part := range nodesOf[*ast.Text](heading) {
			title.Write(part.Value(p.source))
		}
		id := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title.String()), ""), " ", "-")
		if seen[id]++; seen[id] > 1 {
			id = fmt.Sprintf("%s-%d", id, seen[id]-1)
		}
		ids = append(ids, id)
	}
	return ids
}

// follow fails unless a link in the file from leads to a file, and to a heading if it names one.
func follow(from, link string) error {
	name, anchor, _ := strings.Cut(link, "#")
	target := from
	if name != "" {
		target = path.Join(path.Dir(from), name)
	}
	if anchor == "" {
		_, err := fs.Stat(repository, target)
		return err
	}
	source, err := fs.ReadFile(repository, target)
	if err == nil && !slices.Contains(parsePage(source).anchors(), anchor) {
		return fmt.Errorf("%s has no heading #%s", target, anchor)
	}
	return err
}

func TestEveryLinkLeadsToAFileAndItsHeading(t *testing.T) {
	for _, file := range filesEndingIn(t, ".md") {
		for _, link := range parsePage(readFile(t, file)).links() {
			if err := follow(file, link); err != nil {
				t.Errorf("%s links to %s: %v", file, link, err)
			}
		}
	}
}

func TestEveryPageThatTheSourceNamesExists(t *testing.T) {
	mention := regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
	sources := filesEndingIn(t, ".go", ".proto", ".js", ".ts", ".py", ".yml", ".yaml", ".mk", ".tmpl", ".html", ".md", ".cfg", ".service", "file")
	for _, file := range append(sources, ".ci/run") {
		for _, named := range mention.FindAllString(string(readFile(t, file)), -1) {
			if err := follow(".", named); err != nil {
				t.Errorf("%s names %s: %v", file, named, err)
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	const index = "docs/README.md"
	listed := parsePage(readFile(t, index)).links()
	for _, file := range filesEndingIn(t, ".md") {
		if name, inManual := strings.CutPrefix(file, "docs/"); inManual && file != index && !slices.Contains(listed, name) {
			t.Errorf("%s has no link to %s", index, name)
		}
	}
}

func TestABrokenLinkIsNoticed(t *testing.T) {
	for _, link := range []string{"no-such-page.md", "#no-such-heading", "concepts.md#no-such-heading", "../../outside.md"} {
		if follow("docs/README.md", link) == nil {
			t.Errorf("%s was followed", link)
		}
	}
}
