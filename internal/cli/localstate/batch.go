package localstate

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// Item is how far one line of a batch has come. Its message id is saved before anything
// is sent, so whenever the process ends, the next finds the same gig and pays no second time.
type Item struct {
	// Key names the line by its content.
	Key       string `json:"key"`
	MessageID string `json:"message_id,omitempty"`
	GigID     string `json:"gig_id,omitempty"`
	// Version is that of the offering on whose terms a purchase was sent.
	Version int32 `json:"version,omitempty"`
	// Fee was paid for posting, and Price, with any commission, is paid on acceptance. Both are atomic units.
	Fee     uint64   `json:"fee,omitempty"`
	Price   uint64   `json:"price,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
}

// Outcome is what came of an item.
type Outcome struct {
	Status string          `json:"status"`
	Result json.RawMessage `json:"result,omitempty"`
	Files  []File          `json:"files,omitempty"`
	Reason string          `json:"reason,omitempty"`
	// Cost is in atomic units.
	Cost uint64 `json:"cost"`
	// Open is set while a review or a ruling can still change the status.
	Open bool `json:"open,omitempty"`
	// Folder is where the batch's files were saved, if anywhere.
	Folder string `json:"folder,omitempty"`
}

// File is a delivered file. It has a Path once it is saved.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	Path   string `json:"path,omitempty"`
}

// batchRecord is a line of a batch's file. A later one replaces an earlier one.
type batchRecord struct {
	Item  *Item    `json:"item,omitempty"`
	Files []string `json:"files,omitempty"`
	// Offering is the terms of a Version, as JSON.
	Offering string `json:"offering,omitempty"`
	Version  int32  `json:"version,omitempty"`
}

// Batch is the state of a batch, in a file that only grows. It is safe for concurrent use.
type Batch struct {
	mu        sync.Mutex
	file      *os.File
	items     map[string]Item
	files     []string
	offerings map[int32]string
	// failure stops all further writes, which would follow half a line.
	failure error
}

// Batch opens the state of the batch that these words describe. Only one process can have it open.
func (b Book) Batch(description ...string) (*Batch, error) {
	dir := filepath.Join(b.Root(), "batches")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	key := sha256.Sum256([]byte(strings.Join(description, "\x00")))
	file, err := os.OpenFile(filepath.Join(dir, fmt.Sprintf("%x.jsonl", key[:16])), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	batch := &Batch{file: file, items: map[string]Item{}, offerings: map[int32]string{}}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = errors.New("another process is running this batch")
	} else if err == nil {
		err = errors.Join(batch.load(), syncFolder(dir))
	}
	if err != nil {
		batch.Close()
		return nil, err
	}
	return batch, nil
}

func (b *Batch) load() error {
	lines := bufio.NewReader(b.file)
	for number, size := 1, 0; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return b.file.Truncate(int64(size)) // nothing was done on the strength of half a line
		} else if err != nil {
			return err
		}
		var r batchRecord
		if err := json.Unmarshal(line, &r); err != nil {
			return fmt.Errorf("%s is damaged at line %d, so what the batch has paid for isn't known: %w", b.file.Name(), number, err)
		}
		b.take(r)
		size += len(line)
	}
}

func (b *Batch) take(r batchRecord) {
	switch {
	case r.Item != nil:
		b.items[r.Item.Key] = *r.Item
	case r.Offering != "":
		b.offerings[r.Version] = r.Offering
	default:
		b.files = r.Files
	}
}

// Item gives the item with a key, which is blank if it hasn't been begun.
func (b *Batch) Item(key string) Item {
	b.mu.Lock()
	defer b.mu.Unlock()
	item := b.items[key]
	item.Key = key
	return item
}

// Files gives the ids of the uploads that every item attaches.
func (b *Batch) Files() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.files
}

// Offering gives the terms that SaveOffering stored for a version, or "".
func (b *Batch) Offering(version int32) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.offerings[version]
}

// SaveOffering stores a version's terms, as JSON, unless they are stored already.
func (b *Batch) SaveOffering(version int32, terms string) error {
	if b.Offering(version) != "" {
		return nil
	}
	return b.write(batchRecord{Offering: terms, Version: version})
}

// Save stores an item. On success it survives a power cut.
func (b *Batch) Save(item Item) error { return b.write(batchRecord{Item: &item}) }

// SaveFiles stores what Files gives.
func (b *Batch) SaveFiles(ids []string) error { return b.write(batchRecord{Files: ids}) }

func (b *Batch) write(r batchRecord) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failure == nil {
		encoder := json.NewEncoder(b.file)
		encoder.SetEscapeHTML(false) // so that every run prints a result the same
		b.failure = errors.Join(encoder.Encode(r), b.file.Sync())
	}
	if b.failure != nil {
		return fmt.Errorf("saving the batch's progress: %w", b.failure)
	}
	b.take(r)
	return nil
}

// Close lets another process open the batch.
func (b *Batch) Close() {
	_ = b.file.Close() // what was written has been synced
}
