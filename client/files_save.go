package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Save downloads files into a folder, which it makes if need be, and gives their paths.
// A file appears only once it is whole. Since a stranger chose its name, it replaces
// nothing: where report.pdf has other content, it becomes report-2.pdf.
func (f Files) Save(ctx context.Context, dir string, files ...*pb.File) (paths []string, err error) {
	if len(files) == 0 {
		return nil, nil
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, wanted := range files {
		name, err := f.save(ctx, root, wanted)
		if err != nil {
			return paths, err
		}
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths, nil
}

func (f Files) save(ctx context.Context, root *os.Root, wanted *pb.File) (string, error) {
	if !isPlainName(wanted.GetName()) {
		return "", fmt.Errorf("%.300q is not a name that a file can be saved under", wanted.GetName())
	}
	name, there, err := placeFor(root, wanted)
	if err != nil || there {
		return name, err
	}
	// The same name each time, so that the next try clears what a killed process left.
	partial := fmt.Sprintf(".automata-%.8x.part", sha256.Sum256([]byte(wanted.GetFileId())))
	_ = root.Remove(partial) // if it is still there, OpenFile says so
	out, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	if err = errors.Join(f.Download(ctx, wanted, out), out.Sync(), out.Close()); err == nil {
		name, _, err = placeFor(root, wanted) // the name may have been taken meanwhile
	}
	if err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		return "", errors.Join(err, root.Remove(partial))
	}
	return name, nil
}

// isPlainName reports whether a name has no folder and no control character. A board that
// can be trusted gives no other.
func isPlainName(name string) bool {
	return filepath.IsLocal(name) && name != "." && !strings.ContainsAny(name, `/\`) && !strings.ContainsFunc(name, unicode.IsControl)
}

// placeFor gives the first name for a file that is free, or that has its content already.
func placeFor(root *os.Root, wanted *pb.File) (name string, there bool, err error) {
	name = wanted.GetName()
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for n := 2; ; n++ {
		info, err := root.Lstat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return name, false, nil
		case err != nil:
			return "", false, err
		case info.Mode().IsRegular() && info.Size() == wanted.GetSize() && hasDigest(root, name, wanted.GetSha256()):
			return name, true, nil
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}

func hasDigest(root *os.Root, name, want string) bool {
	content, err := root.Open(name)
	if err != nil {
		return false
	}
	defer content.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, content)
	return err == nil && strings.EqualFold(fmt.Sprintf("%x", digest.Sum(nil)), want)
}
