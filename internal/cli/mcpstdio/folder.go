package mcpstdio

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/mcptool"
)

// folder is the one place where the tools read and write local files. It is nil unless the user has granted one.
type folder struct {
	root *os.Root
	// secrets are the paths that no tool may reach.
	secrets []string
}

var errNoFolder = advisedError{
	errors.New("the server was started without --folder, so it reads and writes no local file"),
	"Give or read the content itself, if it is small. Otherwise ask the user to add --folder to `automata mcp`.",
}

// openFolder refuses a folder that holds one of the secrets, or lies inside one.
func openFolder(path string, secrets []string) (*folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	for _, secret := range secrets {
		if isWithin(secret, path) || isWithin(path, secret) {
			return nil, fmt.Errorf("%s overlaps %s, which a model must not reach; grant a folder of its own", path, secret)
		}
	}
	root, err := os.OpenRoot(path)
	return &folder{root, secrets}, err
}

// isWithin reports whether path is outer or lies below it, whatever links or spellings lead there.
func isWithin(path, outer string) bool {
	wanted, err := os.Stat(outer)
	if err != nil {
		return false
	}
	for path, _ = filepath.Abs(path); ; path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if isFile(path, wanted) {
			return true
		} else if path == filepath.Dir(path) {
			return false
		}
	}
}

func isFile(path string, wanted fs.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, wanted)
}

// open takes a path from the folder, or an absolute one that leads into it.
func (f *folder) open(path string) (*os.File, error) {
	if f == nil {
		return nil, errNoFolder
	}
	refuse := func(why any) error {
		return fault.InvalidField(mcptool.PathArgument, fmt.Sprintf("must be a file in %s: %v", f.root.Name(), why))
	}
	if inside, err := filepath.Rel(f.root.Name(), path); err == nil {
		path = inside
	}
	if path = filepath.Clean(path); !filepath.IsLocal(path) {
		return nil, refuse("this one is outside it")
	} else if strings.Contains("/"+filepath.ToSlash(path), "/.") {
		return nil, refuse("hidden files, such as .env, aren't sent")
	}
	// Without O_NONBLOCK, to open a pipe would wait for its writer.
	file, err := f.root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, refuse(err)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("this is not a regular file")
	case slices.ContainsFunc(f.secrets, func(secret string) bool { return isFile(secret, info) }):
		err = errors.New("this is a link to one of the user's secrets")
	default:
		return file, nil
	}
	return nil, refuse(errors.Join(err, file.Close()))
}

// ofGig makes a gig's own subfolder and gives its path. A stranger names the files, so they stay apart from the user's.
func (f *folder) ofGig(gigID string) (string, error) {
	if f == nil {
		return "", errNoFolder
	}
	// This fails if the name is a link that leads out.
	return filepath.Join(f.root.Name(), gigID), f.root.MkdirAll(gigID, 0o750)
}
