package s3test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

var errNotInstalled = errors.New("weed is not on the PATH")

// There is one bucket, since SeaweedFS sets volumes aside for each.
const bucket = "files"

// server is one SeaweedFS process, with its data in a temporary folder.
type server struct {
	client *minio.Client
	cmd    *exec.Cmd
	exited chan struct{}
	log    bytes.Buffer
	folder string
	// ports are by the names of their flags.
	ports map[string]int
}

var parts = []string{"master", "volume", "filer", "s3"}

func start() (*server, error) {
	weed, err := exec.LookPath("weed")
	if err != nil {
		return nil, errNotInstalled
	}
	s := &server{exited: make(chan struct{})}
	if s.ports, err = freePorts(); err != nil {
		return nil, err
	}
	if s.folder, err = os.MkdirTemp("", "automata-s3-"); err != nil {
		return nil, err
	}
	s.cmd = exec.Command(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-volume.minFreeSpace=0", "-filer", "-filer.localSocket=filer.sock", "-s3", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0")
	for flag, port := range s.ports {
		s.cmd.Args = append(s.cmd.Args, fmt.Sprintf("-%s=%d", flag, port))
	}
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = s.folder, &s.log, &s.log
	// One volume is enough, and a new SeaweedFS waits before it makes a second.
	s.cmd.Env = []string{"WEED_MASTER_VOLUME_GROWTH_COPY_1=1", "HOME=" + s.folder, "AWS_ACCESS_KEY_ID=" + KeyID, "AWS_SECRET_ACCESS_KEY=" + Secret}
	if err := s.cmd.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.folder))
	}
	go func() {
		_ = s.cmd.Wait() // it ends by being killed, or its log says why
		close(s.exited)
	}()
	if err := s.makeBucket(); err != nil {
		s.remove()
		return nil, fmt.Errorf("SeaweedFS didn't start: %w\n%s", err, &s.log)
	}
	return s, nil
}

func freePorts() (map[string]int, error) {
	ports := map[string]int{}
	for _, part := range parts {
		for _, flag := range []string{part + ".port", part + ".port.grpc"} {
			free, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return nil, err
			}
			defer free.Close() // only at the end, so that no port comes twice
			ports[flag] = free.Addr().(*net.TCPAddr).Port
		}
	}
	return ports, nil
}

// makeBucket waits until the store takes an object.
func (s *server) makeBucket() (err error) {
	s.client, err = minio.New(fmt.Sprintf("127.0.0.1:%d", s.ports["s3.port"]), &minio.Options{Creds: credentials.NewStaticV4(KeyID, Secret, ""), MaxRetries: 1})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		made := s.client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{})
		if _, err = s.client.PutObject(ctx, bucket, "ready", strings.NewReader("yes"), 3, minio.PutObjectOptions{}); err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-s.exited:
		case <-ctx.Done():
		}
		return errors.Join(made, err)
	}
}

// remove does what it can: whatever stays is in a temporary folder.
func (s *server) remove() {
	_ = s.cmd.Process.Kill()
	<-s.exited
	_ = os.RemoveAll(s.folder)
	// Some releases make these sockets, and no flag moves them.
	for _, part := range parts {
		_ = os.Remove(filepath.Join("/tmp", fmt.Sprintf("seaweedfs-%s-grpc-%d.sock", part, s.ports[part+".port.grpc"])))
	}
}
