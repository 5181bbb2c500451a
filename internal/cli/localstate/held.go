package localstate

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Held is the gigs that one `work` or `sell` holds. Each claim has a folder, with its grant
// and its job's files. The process locks it, so that another takes it up only after this one has ended.
type Held struct {
	dir    string
	mu     sync.Mutex
	claims map[string]heldClaim
}

type heldClaim struct {
	dir  string
	lock *flock.Flock
}

// savedGrant is a claim's grant.json.
type savedGrant struct {
	Token  string `json:"token"`
	Worker string `json:"worker"`
}

// WorkDir is where workers keep their claims, unless they are told otherwise.
func (b Book) WorkDir() string { return filepath.Join(b.Root(), "work") }

// OpenHeld makes a worker's folder in dir. Workers with the same key can do each other's gigs, and share one.
func OpenHeld(dir string, key ...string) (*Held, error) {
	dir, err := filepath.Abs(filepath.Join(dir, fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", key)))))
	if err != nil {
		return nil, err
	}
	return &Held{dir: dir, claims: map[string]heldClaim{}}, os.MkdirAll(dir, 0o700)
}

// Dir is the folder that holds the claims.
func (h *Held) Dir() string { return h.dir }

// TakeUp locks the claims that no running process holds, and gives their grants by
// gig id. One that can't be read is in the error, and hides no other.
func (h *Held) TakeUp() (map[string]*pb.TunnelGrant, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	grants := map[string]*pb.TunnelGrant{}
	folders, err := os.ReadDir(h.dir)
	for _, folder := range folders {
		gigID, _, _ := strings.Cut(folder.Name(), ".")
		if uuid.Validate(gigID) != nil {
			continue
		}
		grant, bad := h.takeUp(gigID, filepath.Join(h.dir, folder.Name()))
		if err = errors.Join(err, bad); grant != nil {
			grants[gigID] = grant
		}
	}
	return grants, err
}

func (h *Held) takeUp(gigID, dir string) (*pb.TunnelGrant, error) {
	c := heldClaim{dir, lockOf(dir)}
	if free, err := c.lock.TryLock(); !free {
		return nil, ignoreMissing(err)
	}
	path := filepath.Join(dir, "grant.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) { // a process was killed while it made the folder or removed it
		return nil, c.remove()
	}
	var saved savedGrant
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s is damaged: %w", path, err), c.lock.Close())
	}
	// The folders come oldest first, and a later claim of a gig has ended the earlier one.
	if earlier, ok := h.claims[gigID]; ok {
		err = earlier.remove()
	}
	h.claims[gigID] = c
	return &pb.TunnelGrant{Token: saved.Token, Role: pb.Role_ROLE_WORKER, AgentIdentity: saved.Worker}, err
}

// Save keeps a claim's newest grant.
func (h *Held) Save(gigID string, grant *pb.TunnelGrant) error {
	dir, err := h.Folder(gigID)
	if err != nil {
		return err
	}
	data, err := json.Marshal(savedGrant{Token: grant.GetToken(), Worker: grant.GetAgentIdentity()})
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, "grant.json"), data, 0o600, renameio.IgnoreUmask(), renameio.WithTempDir(dir))
}

// Folder gives a claim's folder, which it makes if need be.
func (h *Held) Folder(gigID string) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if c, ok := h.claims[gigID]; ok {
		return c.dir, nil
	}
	id, err := uuid.Parse(gigID)
	if err != nil {
		return "", fmt.Errorf("%.60q is not a gig's id, which is a UUID", gigID)
	}
	// The gig's id alone won't do: another process may still have the folder of a claim that it has lost.
	order, err := uuid.NewV7()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(h.dir, id.String()+"."+order.String())
	c := heldClaim{dir, lockOf(dir)}
	// A process that starts between these two steps takes the folder for litter, and removes it.
	for locked := false; !locked; {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", err
		}
		if err := c.lock.Lock(); ignoreMissing(err) != nil {
			return "", err
		}
		if _, err := os.Stat(dir); err != nil {
			_ = c.lock.Close() // it locks a folder that is gone
		}
		locked = c.lock.Locked()
	}
	h.claims[gigID] = c
	return dir, nil
}

// Release erases a claim and its job's files.
func (h *Held) Release(gigID string) error {
	h.mu.Lock()
	c, ok := h.claims[gigID]
	delete(h.claims, gigID)
	h.mu.Unlock()
	if !ok {
		return nil
	}
	return c.remove()
}

// Close leaves the claims to the next process, and counts them.
func (h *Held) Close() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer clear(h.claims)
	for _, c := range h.claims {
		_ = c.lock.Close() // closing the file frees it in any case
	}
	return len(h.claims)
}

func (c heldClaim) remove() error { return errors.Join(RemoveAll(c.dir), c.lock.Close()) }

// lockOf locks the folder itself.
func lockOf(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// RemoveAll is os.RemoveAll for a folder in which a command may have left read-only ones.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // the removal below reports what is still in its way
		}
		return nil
	})
	return os.RemoveAll(dir)
}
