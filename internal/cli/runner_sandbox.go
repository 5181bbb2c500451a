package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/automata-board/automata/internal/auth/wallet"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/sandbox"
)

// sandboxFlags say whether a worker's command is confined, and what it is granted.
type sandboxFlags struct {
	flags  *pflag.FlagSet
	on     bool
	grants sandbox.Policy
}

func addSandboxFlags(flags *pflag.FlagSet) *sandboxFlags {
	s := &sandboxFlags{flags: flags}
	flags.BoolVar(&s.on, "sandbox", false, "confine the command to its job's folders and the system's programs, with no network (Linux 6.12 or later)")
	flags.StringSliceVar(&s.grants.Read, "sandbox-read", nil, "more files and folders, as `paths`, that the confined command may read and run")
	flags.StringSliceVar(&s.grants.Write, "sandbox-write", nil, "more files and folders, as `paths`, that it may also change")
	flags.BoolVar(&s.grants.Network, "sandbox-network", false, "let the confined command use the network")
	return s
}

// policy gives nil without --sandbox. It fails if the sandbox can't be enforced, or would
// leave open the wallet, the home folder, the settings, the grants or the other jobs. Either path may be empty.
func (s *sandboxFlags) policy(walletPath, workDir string) (*sandbox.Policy, error) {
	p := &s.grants
	p.Read, p.Write = trimmed(p.Read), trimmed(p.Write)
	if !s.on {
		if len(p.Read)+len(p.Write) > 0 || p.Network {
			return nil, errors.New("--sandbox-read, --sandbox-write and --sandbox-network need --sandbox")
		}
		return nil, nil
	}
	if err := p.Check(); err != nil {
		return nil, fmt.Errorf("--sandbox can't be enforced: %w", err)
	}
	envFile, _ := s.flags.GetString(envFileFlag) // every command has this flag
	defaultWallet, _ := wallet.DefaultPath()     // with no home there is none to protect
	home, _ := os.UserHomeDir()
	private := []struct{ what, path string }{
		{"the wallet", walletPath}, {"the wallet", defaultWallet},
		{"the home folder", home}, {"the settings", envFile}, {"every job's files", workDir},
	}
	for _, secret := range private {
		if through := p.Exposes(secret.path); secret.path != "" && through != "" {
			return nil, exposure(through, secret.what, secret.path)
		}
	}
	if book, err := localstate.Open(); err == nil { // with no home there is none to protect
		return p, cmp.Or(keepsOut(p, "every job's files", book.WorkDir()), keepsOut(p, "your grants and results", book.Root()))
	}
	return p, nil
}

// keepsOut fails if a policy, which may be nil, leaves open any part of a folder.
func keepsOut(p *sandbox.Policy, what, dir string) error {
	if p == nil {
		return nil
	}
	if through := cmp.Or(p.Exposes(dir), p.GrantInside(dir)); through != "" {
		return exposure(through, what, dir)
	}
	return nil
}

func exposure(through, what, path string) error {
	return fmt.Errorf("the sandbox lets the command read %s, and with it %s, at %s: grant less, or move that", through, what, filepath.Clean(path))
}
