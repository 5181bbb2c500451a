package release

import (
	"bytes"
	"encoding/gob"
	"flag"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

const modulePath = "github.com/automata-board/automata"

// A baseline in testdata has the types of a release's public packages, as export data.
const baselineSuffix = ".gob.zst"

var (
	releaseNumber = flag.String("release", "", "write the baseline of the release with this `number`")
	releaseSource = flag.String("release-source", "../..", "the `folder` with that release's source")
)

func TestWriteRelease(t *testing.T) {
	if *releaseNumber == "" {
		t.Skip("it runs with -release")
	}
	writeBaseline(t, filepath.Join("testdata", *releaseNumber+baselineSuffix), publicPackages(t, *releaseSource))
}

func TestProgramsWrittenForAnyReleaseStillCompile(t *testing.T) {
	baselines, _ := filepath.Glob("testdata/*" + baselineSuffix)
	if len(baselines) < DataFormat {
		t.Fatalf("the baselines are %v, and there have been at least %d releases", baselines, DataFormat)
	}
	current := &apidiff.Module{Path: modulePath, Packages: publicPackages(t, "../..")}
	for _, baseline := range baselines {
		released := &apidiff.Module{Path: modulePath, Packages: readBaseline(t, baseline)}
		for _, change := range apidiff.ModuleChanges(released, current).Changes {
			if !change.Compatible && !allowed(change.Message) {
				t.Errorf("against %s: %s", baseline, change.Message)
			}
		}
	}
}

var (
	newRPC       = regexp.MustCompile(`^\./gen/\S+ServiceClient\.\w+: added$`)
	changedType  = regexp.MustCompile(`: changed from (.+) to (.+)$`)
	internalType = regexp.MustCompile(regexp.QuoteMeta(modulePath) + `/internal/[\w/]+\.\w+`)
)

// allowed excuses two changes. A new RPC adds a method to a generated client's
// interface. A type under internal/ may move or be renamed, as no program can name it.
func allowed(change string) bool {
	sides := changedType.FindStringSubmatch(internalType.ReplaceAllString(change, "internal"))
	return newRPC.MatchString(change) || sides != nil && sides[1] == sides[2] && internalType.MatchString(change)
}

func TestOnlyNewRPCsAndMovedInternalTypesAreExcused(t *testing.T) {
	const store, moved = modulePath + "/internal/store.Store", modulePath + "/internal/db/sql.DB"
	for change, want := range map[string]bool{
		"./gen/automata/v1.TunnelServiceClient.Leave: added":                       true,
		"./gen/automata/v1.TunnelServiceClient.Join: removed":                      false,
		"./client.Signer.Close: added":                                             false,
		"./services/tunnel.Config.Store: changed from *" + store + " to *" + moved: true,
		"./services/tunnel.Config.Store: changed from *" + store + " to string":    false,
		"./client.Config.Name: changed from string to " + store:                    false,
	} {
		if allowed(change) != want {
			t.Errorf("%s: allowed is %v", change, !want)
		}
	}
}

// publicPackages gives the packages of the module in dir that a program can import.
func publicPackages(t *testing.T, dir string) (public []*types.Package) {
	all, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedFiles}, "./...")
	check(t, err)
	var paths []string
	for _, p := range all {
		if p.Name == "main" || strings.Contains(p.PkgPath, "/internal/") || strings.Contains(p.PkgPath, "/e2e") {
			continue
		}
		paths = append(paths, p.PkgPath)
		// go test reuses a result until a folder that the test itself has read changes.
		_, err := os.ReadDir(p.Dir)
		check(t, err)
	}
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, paths...)
	check(t, err)
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		public = append(public, p.Types)
	}
	return public
}

// An entry of the baseline is a package's export data. The entries repeat the types
// that they share, so they are compressed together.
type entry struct {
	Path string
	Data []byte
}

func writeBaseline(t *testing.T, baseline string, public []*types.Package) {
	var entries []entry
	for _, p := range public {
		var data bytes.Buffer
		// An empty file set leaves out the positions, which hold this checkout's paths.
		check(t, gcexportdata.Write(&data, token.NewFileSet(), p))
		entries = append(entries, entry{p.Path(), data.Bytes()})
	}
	var packed bytes.Buffer
	w, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	check(t, err)
	check(t, gob.NewEncoder(w).Encode(entries))
	check(t, w.Close())
	check(t, os.WriteFile(baseline, packed.Bytes(), 0o644))
}

func readBaseline(t *testing.T, baseline string) (public []*types.Package) {
	packed, err := os.ReadFile(baseline)
	check(t, err)
	r, err := zstd.NewReader(bytes.NewReader(packed))
	check(t, err)
	defer r.Close()
	var entries []entry
	check(t, gob.NewDecoder(r).Decode(&entries))
	for _, e := range entries {
		p, err := gcexportdata.Read(bytes.NewReader(e.Data), token.NewFileSet(), map[string]*types.Package{}, e.Path)
		check(t, err)
		public = append(public, p)
	}
	return public
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
