package keyring

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// File is in the data folder, and holds a secret on each line.
const File = "secret.key"

// Load reads the secrets in a folder.
func Load(folder string) ([]*Key, error) {
	path := filepath.Join(folder, File)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	keys, err := Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return keys, nil
}

// generate adds a new secret to the folder. It is on the disk before anything can name it.
func (r *Keyring) generate() (*Key, error) {
	secret := make([]byte, secretSize)
	rand.Read(secret)
	key, err := derive(secret)
	if err != nil {
		return nil, err
	}
	return key, r.write(append(slices.Clone(r.held()), key))
}

// write replaces the file in one step, and then holds those keys.
func (r *Keyring) write(keys []*Key) error {
	var text []byte
	for _, k := range keys {
		text = fmt.Appendf(text, "%x\n", k.secret)
	}
	if err := replaceFile(filepath.Join(r.config.Folder, File), text); err != nil {
		return err
	}
	if err := syncFolder(r.config.Folder); err != nil {
		return err
	}
	r.keys.Store(&keys)
	return nil
}

// replaceFile goes by way of a draft with a fixed name beside the file. What a crash leaves
// is then overwritten by the next change, and no retired secret stays in a temporary file.
func replaceFile(path string, text []byte) error {
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// syncFolder makes a rename outlast a power cut. Windows has no such call.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
