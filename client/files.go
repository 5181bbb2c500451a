package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/filestream"
)

const featureFiles = "files"

// Files uploads and downloads for a client or a party. Its calls are retried as the client's are.
type Files struct {
	// OnProgress, if set, is told how many bytes of a file have been moved. An upload
	// that is retried starts again from 0.
	OnProgress func(name string, done, size int64)

	client *Client
	// authorized calls send with a credential, and again if that has been replaced.
	authorized func(ctx context.Context, send func(context.Context) error) error
}

// Files moves files with the configured Token, or else as the wallet, which signs in by
// itself. A buyer uploads this way before it posts or buys.
func (c *Client) Files() Files {
	return Files{client: c, authorized: func(ctx context.Context, send func(context.Context) error) error {
		if c.config.Token != "" {
			return send(c.signedIn(ctx))
		}
		return c.session(pb.Scope_SCOPE_GIG_MANAGE).do(ctx, func(token string) error { return send(withBearer(ctx, token)) })
	}}
}

// callAttaching is call for a request that may attach uploads of [Client.Files]. It then carries
// the token that they were uploaded with, since on a free board no payment proves their owner.
func callAttaching[Req, Resp any](
	ctx context.Context, c *Client, fileIDs []string, rpc func(context.Context, Req, ...grpc.CallOption) (Resp, error), req Req,
) (Resp, error) {
	switch {
	case len(fileIDs) == 0:
		return call(ctx, c, rpc, req)
	case c.config.Token != "" || c.config.Wallet == nil || c.config.SignInHost == "":
		return call(c.signedIn(ctx), c, rpc, req)
	default:
		return callSignedIn(ctx, c.session(pb.Scope_SCOPE_GIG_MANAGE), rpc, req)
	}
}

// Files moves files with the party's grant: those of its gig, and those that a worker will deliver.
func (p *Party) Files() Files {
	return Files{client: p.client, authorized: func(ctx context.Context, send func(context.Context) error) error {
		for {
			grant := p.grant.Load()
			if err := send(withBearer(ctx, grant.GetToken())); !p.outdated(ctx, grant, err) {
				return err
			}
		}
	}}
}

// UploadPath is [Files.Upload] for a file on disk, under its own name.
func (f Files) UploadPath(ctx context.Context, path string) (*pb.File, error) {
	// To open a pipe would wait for its writer.
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	content, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return f.Upload(ctx, filepath.Base(path), content)
}

// Upload stores content, from its start, on the board. The file is erased after an
// hour unless a gig, a purchase or a delivery has attached its id.
func (f Files) Upload(ctx context.Context, name string, content io.ReadSeeker) (stored *pb.File, err error) {
	size, err := content.Seek(0, io.SeekEnd)
	if err == nil {
		err = f.client.requireFile(ctx, size)
	}
	if err != nil {
		return nil, fmt.Errorf("uploading %q: %w", name, err)
	}
	err = f.transfer(ctx, func(ctx context.Context, service pb.FileServiceClient, alive func()) error {
		if _, err := content.Seek(0, io.SeekStart); err != nil {
			return localError{err}
		}
		m := &meter{name: name, size: size, tell: f.OnProgress, alive: alive}
		stored, err = filestream.Upload(ctx, service, &pb.UploadFileRequest{Name: name, Size: &size}, io.TeeReader(localReader{content}, m))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("uploading %q: %w", name, err)
	}
	return stored, nil
}

// Stat describes a stored file. If it has been erased, or is someone else's, the reason is NOT_FOUND.
func (f Files) Stat(ctx context.Context, fileID string) (stored *pb.File, err error) {
	err = f.transfer(ctx, func(ctx context.Context, service pb.FileServiceClient, _ func()) error {
		from, err := filestream.Open(ctx, service, fileID)
		stored = from.File
		return err
	})
	return stored, err
}

// Download writes a file's bytes, and goes on where a cut connection left off. It fails if they
// don't have the file's size and SHA-256, so use what was written only after it has succeeded.
func (f Files) Download(ctx context.Context, wanted *pb.File, to io.Writer) (err error) {
	digest := sha256.New()
	m := &meter{name: wanted.GetName(), size: wanted.GetSize(), tell: f.OnProgress}
	rest := func(ctx context.Context, service pb.FileServiceClient, alive func()) error {
		from, err := filestream.Open(ctx, service, wanted.GetFileId())
		if err == nil {
			_, err = from.Seek(m.done, io.SeekStart)
		}
		if m.alive = alive; err == nil {
			_, err = io.Copy(io.MultiWriter(localWriter{to}, digest, m), io.LimitReader(from, m.size-m.done))
		}
		return err
	}
	// RetryFor bounds one outage, and a long download may meet several.
	for {
		before := m.done
		err = f.transfer(ctx, rest)
		if !isRetryable(ReasonOf(err)) || m.done == before || f.client.config.RetryFor < 0 || ctx.Err() != nil {
			break
		}
	}
	if err == nil && (m.done != m.size || !strings.EqualFold(fmt.Sprintf("%x", digest.Sum(nil)), wanted.GetSha256())) {
		err = errors.New("its bytes don't have the size and SHA-256 that the board gave for it")
	}
	if err != nil {
		return fmt.Errorf("downloading %q: %w", wanted.GetName(), err)
	}
	return nil
}

// transfer retries an upload or a download. A try may take any time, as long as it keeps calling alive.
func (f Files) transfer(ctx context.Context, try func(ctx context.Context, service pb.FileServiceClient, alive func()) error) error {
	_, err := retry(ctx, f.client, func() (any, error) {
		return nil, f.authorized(ctx, func(ctx context.Context) error {
			watched, cancel := context.WithCancel(ctx)
			defer cancel()
			silence := time.AfterFunc(attemptTimeout, cancel)
			defer silence.Stop()
			err := try(watched, pb.NewFileServiceClient(f.client.conn), func() { silence.Reset(attemptTimeout) })
			if local, ok := errors.AsType[localError](err); ok {
				return local.error
			}
			if err != nil && ctx.Err() == nil && (watched.Err() != nil || errors.Is(err, io.ErrUnexpectedEOF)) {
				return &Error{Reason: pb.ErrorReason_ERROR_REASON_UNAVAILABLE, Message: "the connection was cut, or went silent"}
			}
			return public(ctx, err)
		})
	})
	return err
}

// meter counts the bytes that are written to it.
type meter struct {
	name       string
	done, size int64
	tell       func(name string, done, size int64)
	alive      func()
}

func (m *meter) Write(p []byte) (int, error) {
	m.done += int64(len(p))
	if m.alive(); m.tell != nil {
		m.tell(m.name, m.done, m.size)
	}
	return len(p), nil
}

// localError is a failure of the caller's reader or writer, which no retry mends.
type localError struct{ error }

type localReader struct{ from io.Reader }

func (l localReader) Read(p []byte) (int, error) {
	n, err := l.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = localError{err}
	}
	return n, err
}

type localWriter struct{ to io.Writer }

func (l localWriter) Write(p []byte) (int, error) {
	n, err := l.to.Write(p)
	if err != nil {
		err = localError{err}
	}
	return n, err
}
