package blob

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// partSize is how much of one upload is in memory. S3 takes no smaller part.
const partSize = 5 << 20

// BucketConfig says where in an S3-compatible store the files are.
type BucketConfig struct {
	Endpoint *url.URL
	// Region may be empty. The endpoint is then asked for it.
	Region       string
	Name, Prefix string
	Key          AccessKey
}

// An AccessKey signs the requests to a store. Only a temporary one has a SessionToken.
type AccessKey struct{ ID, Secret, SessionToken string }

type bucket struct {
	client       *minio.Client
	name, prefix string
}

// OpenBucket gives a Backend in an S3-compatible store. It fails unless the bucket exists and the
// key may erase files there.
func OpenBucket(ctx context.Context, c BucketConfig) (Backend, error) {
	client, err := minio.New(c.Endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(c.Key.ID, c.Key.Secret, c.Key.SessionToken),
		Secure: c.Endpoint.Scheme == "https", Region: c.Region, MaxRetries: 3,
	})
	if err != nil {
		return nil, err
	}
	client.SetS3EnableDualstack(false) // or it would pass over Amazon's endpoint for another
	if exists, err := client.BucketExists(ctx, c.Name); err != nil {
		return nil, fmt.Errorf("looking for the bucket %s: %w", c.Name, err)
	} else if !exists {
		return nil, fmt.Errorf("%s has no bucket %s", c.Endpoint, c.Name)
	}
	b := bucket{client: client, name: c.Name, prefix: c.Prefix}
	// No file has this id.
	if err := b.Delete(ctx, "00000000-0000-0000-0000-000000000000"); err != nil {
		return nil, fmt.Errorf("checking that files can be erased from %s: %w", c.Name, err)
	}
	return b, nil
}

func (b bucket) key(id string) string { return path.Join(b.prefix, id) }

// Put reads each part before it sends it, so that a slow sender holds no request to the store open
// and a part that fails can be sent again.
func (b bucket) Put(ctx context.Context, id string, r io.Reader, atMost int64) error {
	size := int64(-1) // in parts
	if atMost <= partSize {
		whole := bytes.NewBuffer(make([]byte, 0, atMost+bytes.MinRead))
		if _, err := whole.ReadFrom(r); err != nil {
			return err
		}
		r, size = bytes.NewReader(whole.Bytes()), int64(whole.Len())
	}
	_, err := b.client.PutObject(ctx, b.name, b.key(id), r, size, minio.PutObjectOptions{PartSize: partSize})
	if minio.ToErrorResponse(err).StatusCode == http.StatusInsufficientStorage {
		return fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	return err
}

func (b bucket) Open(ctx context.Context, id string, offset int64) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	if offset > 0 {
		if err := options.SetRange(offset, 0); err != nil {
			return nil, err
		}
	}
	// Unlike the client's own GetObject, this one sends the request at once.
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.key(id), options)
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, fmt.Errorf("%s: %w", b.key(id), fs.ErrNotExist)
	}
	return body, err
}

// Delete drops the parts first, since until then they could still become an object.
func (b bucket) Delete(ctx context.Context, id string) error {
	err := b.client.RemoveIncompleteUpload(ctx, b.name, b.key(id))
	if minio.ToErrorResponse(err).Code == minio.NoSuchUpload {
		err = nil // another node was quicker
	}
	return cmp.Or(err, b.client.RemoveObject(ctx, b.name, b.key(id), minio.RemoveObjectOptions{}))
}
