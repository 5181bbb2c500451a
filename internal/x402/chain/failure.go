package chain

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/ethereum/go-ethereum/rpc"
)

// failure says why a call failed, in words of our own. Those of net/http quote
// the URL, and a provider's may quote the key in it.
func failure(call string, err error) error {
	return fmt.Errorf("chain RPC: %s: %w", call, cause(err))
}

func cause(err error) error {
	for _, plain := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	if reply, ok := errors.AsType[rpc.HTTPError](err); ok {
		return fmt.Errorf("the provider answered HTTP %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	if reply, ok := errors.AsType[rpc.Error](err); ok {
		return fmt.Errorf("the provider answered JSON-RPC error %d", reply.ErrorCode())
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the provider's host name could not be resolved")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the provider's certificate is not trusted")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return errors.New("the provider gave no usable reply")
}

// mayBeTooWide reports whether a narrower range of logs is worth a try.
// Providers share no code or wording for that refusal.
func mayBeTooWide(err error) bool {
	if reply, ok := errors.AsType[rpc.HTTPError](err); ok {
		return reply.StatusCode != http.StatusTooManyRequests && reply.StatusCode != http.StatusUnauthorized
	}
	_, refused := errors.AsType[rpc.Error](err)
	return refused
}

// reverted reports whether a contract failed a call, and not the provider.
func reverted(err error) bool {
	const executionReverted = 3
	reply, ok := errors.AsType[rpc.Error](err)
	if !ok {
		return false
	}
	text := strings.ToLower(reply.Error())
	return reply.ErrorCode() == executionReverted ||
		strings.Contains(text, "revert") || strings.Contains(text, "out of gas") || strings.Contains(text, "invalid opcode")
}
