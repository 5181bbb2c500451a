// Package file holds the rules of the files that go with gigs and deliveries:
// what one may be called, whose it is, and how long it is kept.
package file

import (
	"mime"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/automata-board/automata/internal/domain/refusal"
)

const (
	// UnattachedLife is how long a file is kept if nothing attaches it.
	UnattachedLife = time.Hour
	// UploadLimit is how long an upload may take. It ends well before the file would be erased.
	UploadLimit = UnattachedLife - 10*time.Minute
	// MaxAttached is how many files a gig or a delivery may have.
	MaxAttached = 20
)

// Why a file is refused.
const (
	ErrTooLarge refusal.Reason = "BODY_TOO_LARGE"
	ErrFull     refusal.Reason = "STORAGE_FULL"
	ErrOff      refusal.Reason = "FILES_OFF"
)

// ErrUnknown is the one answer for a file that doesn't exist and for one that is someone else's.
var ErrUnknown = refusal.NotFound.Because("no file that you may read has this id; it may have been erased")

// An Owner is a wallet in EIP-55 form, or a name for a party that has proven none.
type Owner string

// File is what the board knows of an upload. Its bytes are kept under its ID.
type File struct {
	ID              string
	Owner           Owner
	Name, MediaType string
	// Size is the room that was set aside until the file is Whole.
	Size   int64
	SHA256 string
	// Whole is set from the end of the upload until the erasure begins.
	Whole bool
	// Uses counts the gigs and deliveries that have attached it.
	Uses int32
	// EraseAt is in Unix milliseconds, and 0 while the file has Uses.
	EraseAt int64
}

// New describes a file that is about to be uploaded. mediaType may be empty.
func New(id string, owner Owner, name, mediaType string, now time.Time) (*File, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	if mediaType == "" {
		mediaType = mime.TypeByExtension(path.Ext(name))
	}
	if mediaType == "" {
		mediaType = "application/octet-stream"
	}
	kind, parameters, err := mime.ParseMediaType(mediaType)
	if err != nil || !strings.Contains(kind, "/") {
		return nil, refusal.Invalid("media_type", "must be a media type, such as application/pdf")
	}
	return &File{ID: id, Owner: owner, Name: name, MediaType: mime.FormatMediaType(kind, parameters), EraseAt: now.Add(UnattachedLife).UnixMilli()}, nil
}

// CheckName refuses a name that could lead out of a folder, or that would show as something else.
func CheckName(name string) error {
	misleads := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
	switch {
	case strings.TrimSpace(name) == "":
		return refusal.Invalid("name", "is required")
	case name == "." || name == ".." || strings.ContainsAny(name, `/\`):
		return refusal.Invalid("name", "must be a file's own name, with no folder")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, misleads):
		return refusal.Invalid("name", "must be UTF-8 text without control characters")
	}
	return nil
}

// Available reports whether the file can be read and attached.
func (f *File) Available(now time.Time) bool {
	return f.Whole && (f.EraseAt == 0 || f.EraseAt > now.UnixMilli())
}

// Request asks to attach files.
type Request struct {
	// Field names the list in a refusal.
	Field string
	IDs   []string
	// Owners are those that the request was paid for or authenticated by.
	Owners []Owner
}

// Choose gives the requested files, in order, from those that were found under their ids.
func (r Request) Choose(found []*File, now time.Time) ([]*File, error) {
	if len(r.IDs) > MaxAttached {
		return nil, refusal.Invalid(r.Field, "must have at most 20 files")
	}
	var chosen []*File
	for _, id := range r.IDs {
		i := slices.IndexFunc(found, func(f *File) bool { return strings.EqualFold(f.ID, id) })
		if i < 0 || !found[i].Available(now) || !slices.Contains(r.Owners, found[i].Owner) {
			return nil, refusal.Invalid(r.Field, "has an id that is no file of this payer or caller; an upload is erased after an hour unless it is attached")
		}
		// Many disks take two spellings of a name for one.
		if slices.ContainsFunc(chosen, func(f *File) bool { return strings.EqualFold(f.Name, found[i].Name) }) {
			return nil, refusal.Invalid(r.Field, "has two files of the same name, which can't lie in one folder")
		}
		chosen = append(chosen, found[i])
	}
	return chosen, nil
}
