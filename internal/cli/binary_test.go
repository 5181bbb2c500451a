package cli

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/automata-board/automata/internal/testing/binarytest"
)

func TestMain(m *testing.M) { binarytest.Main(m) }

// user runs the real binary from a new home folder.
type user struct {
	t         *testing.T
	home, url string
}

func newUser(t *testing.T, url string) user { return user{t, t.TempDir(), url} }

// process is a running command, whose standard error is read as far as a test needs.
type process struct {
	t            *testing.T
	cmd          *exec.Cmd
	remarks      *bufio.Scanner
	out, earlier strings.Builder
}

func (u user) start(stdin io.Reader, args ...string) *process {
	u.t.Helper()
	p := &process{t: u.t, cmd: binarytest.Command(u.t, args...)}
	p.cmd.Dir, p.cmd.Env = u.home, []string{"HOME=" + u.home, "PATH=" + os.Getenv("PATH"), "AUTOMATA_URL=" + u.url}
	p.cmd.Stdin, p.cmd.Stdout = stdin, &p.out
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	remarks, err := p.cmd.StderrPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		u.t.Fatal(err)
	}
	p.remarks = bufio.NewScanner(remarks)
	u.t.Cleanup(func() { _ = p.cmd.Wait() })
	return p
}

// run gives the standard output of a command that must succeed.
func (u user) run(args ...string) string {
	u.t.Helper()
	return u.start(nil, args...).ends(0)
}

// says waits for a line of standard error with the words, and gives what follows them.
func (p *process) says(words string) string {
	p.t.Helper()
	for p.remarks.Scan() {
		p.earlier.WriteString(p.remarks.Text() + "\n")
		if _, rest, found := strings.Cut(p.remarks.Text(), words); found {
			return rest
		}
	}
	p.t.Fatalf("%q never said %q:\n%s", p.cmd.Args[1:], words, &p.earlier)
	return ""
}

// interrupt signals the whole process group, as a terminal's Ctrl-C does.
func (p *process) interrupt() {
	p.t.Helper()
	if err := syscall.Kill(-p.cmd.Process.Pid, syscall.SIGINT); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) ends(status int) string {
	p.t.Helper()
	for p.remarks.Scan() {
		p.earlier.WriteString(p.remarks.Text() + "\n")
	}
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("%q: %v, want status %d\n%s", p.cmd.Args[1:], err, status, &p.earlier)
	}
	return p.out.String()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in\n%s", part, text)
		}
	}
}
