//go:build deploy && linux

package deploy

import (
	"bufio"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/automata-board/automata/internal/testing/natstest"
	"github.com/automata-board/automata/internal/testing/pgtest"
)

const (
	built  = "../../.build/automata"
	nobody = 65534
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, command ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

func read(name string) string { return string(must(os.ReadFile(filepath.Join("../../deploy", name)))) }

// values gives the rest of each line that begins with a prefix.
func values(text, prefix string) (found []string) {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), prefix); ok {
			found = append(found, rest)
		}
	}
	return found
}

// board is a running binary.
type board struct {
	t    *testing.T
	cmd  *exec.Cmd
	logs *bufio.Scanner
	port string
}

// serve runs the binary with only these arguments and variables, and not as root. Its
// data goes to a temporary folder, and each address that it listens on becomes a free one on loopback.
func serve(t *testing.T, args, env []string) *board {
	home := must(os.MkdirTemp("", "automata-deploy-"))
	t.Cleanup(func() { check(t, os.RemoveAll(home)) })
	binary := filepath.Join(home, "automata")
	run(t, "install", built, binary)
	help := run(t, binary, "serve", "--help")
	b := &board{t: t, cmd: exec.CommandContext(t.Context(), binary, args...)}
	for _, variable := range append([]string{"AUTOMATA_LISTEN=", "AUTOMATA_GRPC_LISTEN="}, env...) {
		name, value, _ := strings.Cut(variable, "=")
		if flag, ok := strings.CutPrefix(name, "AUTOMATA_"); ok && !strings.Contains(help, "--"+strings.ToLower(strings.ReplaceAll(flag, "_", "-"))+" ") {
			t.Errorf("%s is not a setting", name)
		}
		if strings.HasSuffix(name, "_LISTEN") {
			value = "127.0.0.1:0"
		} else if name == "AUTOMATA_DATA" {
			value = home
		}
		b.cmd.Env = append(b.cmd.Env, name+"="+value)
	}
	if b.cmd.Dir = "/"; os.Geteuid() == 0 {
		check(t, os.Chown(home, nobody, nobody))
		b.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	b.logs = bufio.NewScanner(must(b.cmd.StderrPipe()))
	check(t, b.cmd.Start())
	b.port = must(url.Parse(b.await("serving"))).Port()
	return b
}

// await reads the log up to a message, and gives that line's URL.
func (b *board) await(message string) string {
	var seen []string
	for b.logs.Scan() {
		var line struct{ Msg, URL string }
		if seen = append(seen, b.logs.Text()); json.Unmarshal(b.logs.Bytes(), &line) == nil && line.Msg == message {
			return line.URL
		}
	}
	b.t.Fatalf("it ended before %q:\n%s", message, strings.Join(seen, "\n"))
	return ""
}

// stop calls draining between SIGTERM and the exit, which must be clean.
func (b *board) stop(draining func()) {
	check(b.t, b.cmd.Process.Signal(syscall.SIGTERM))
	b.await("draining")
	draining()
	b.await("stopped")
	check(b.t, b.cmd.Wait())
}

func TestTheUnitIsValidAndItsCommandServes(t *testing.T) {
	t.Parallel()
	// verify wants the command to exist. The lines for TLS are checked too.
	unit, path := read("automata.service"), filepath.Join(t.TempDir(), "automata.service")
	installed := strings.NewReplacer("/usr/local/bin/automata", must(filepath.Abs(built)), "#Load", "Load", "#Env", "Env").Replace(unit)
	check(t, os.WriteFile(path, []byte(installed), 0o600))
	if out := run(t, "systemd-analyze", "verify", path); strings.Contains(strings.ReplaceAll(out, path+" is marked world-inaccessible", ""), "automata.service") {
		t.Error(out)
	}
	run(t, "systemd-analyze", "security", "--offline=true", "--threshold=20", path)
	serve(t, strings.Fields(values(unit, "ExecStart=")[0])[1:], values(unit, "Environment=")).stop(func() {})
}

// image gives the arguments and the variables with which the Dockerfile starts the binary.
func image(t *testing.T) (args, env []string) {
	file := read("Dockerfile")
	check(t, json.Unmarshal([]byte(values(file, "CMD ")[0]), &args))
	return args, strings.Fields(strings.Join(values(file, "ENV "), " "))
}

func TestTheImageHasTheModulesGoAndItsCommandServes(t *testing.T) {
	t.Parallel()
	version, _, _ := strings.Cut(values(read("Dockerfile"), "FROM golang:")[0], "-")
	if needed := values(read("../go.mod"), "go ")[0]; !strings.HasPrefix(needed, version+".") {
		t.Errorf("the image has Go %s, and the module needs %s", version, needed)
	}
	args, env := image(t)
	serve(t, args, env).stop(func() {})
}

type service struct {
	Environment map[string]string
	Healthcheck struct{ Test []string }
}

// composed reads the compose file beside a .env file.
func composed(t *testing.T, dotEnv string) map[string]service {
	folder, compose := t.TempDir(), []string{"docker", "compose"}
	if _, err := exec.LookPath("docker-compose"); err == nil {
		compose = []string{"docker-compose"}
	}
	check(t, os.WriteFile(filepath.Join(folder, ".env"), []byte(dotEnv), 0o600))
	check(t, os.WriteFile(filepath.Join(folder, "compose.yaml"), []byte(read("compose.yaml")), 0o600))
	var project struct{ Services map[string]service }
	check(t, json.Unmarshal([]byte(run(t, append(compose, "-f", filepath.Join(folder, "compose.yaml"), "config", "--format", "json")...)), &project))
	return project.Services
}

func TestTheComposeFilesNodesServeAndFailTheirHealthCheckOnceTheyDrain(t *testing.T) {
	t.Parallel()
	const operator = "0x1111111111111111111111111111111111111111"
	services := composed(t, "AUTOMATA_SECRET_KEY="+strings.Repeat("ab", 32)+"\nPOSTGRES_PASSWORD=secret\nAUTOMATA_OPERATORS="+operator+"\n")
	local := []string{"AUTOMATA_DATABASE=" + pgtest.Database(t), "AUTOMATA_NATS=" + natstest.Start(t).URL}
	nodes := map[string]*board{}
	for _, name := range []string{"one", "two"} {
		args, env := image(t)
		for variable, value := range services[name].Environment {
			env = append(env, variable+"="+value)
		}
		if !slices.Contains(env, "AUTOMATA_OPERATORS="+operator) {
			t.Errorf("a setting in .env doesn't reach node %s", name)
		}
		nodes[name] = serve(t, args, append(env, local...))
	}
	for name, b := range nodes {
		health := services[name].Healthcheck.Test[1:]
		health[len(health)-1] = strings.ReplaceAll(health[len(health)-1], "8787", b.port)
		run(t, health...)
		b.stop(func() {
			if exec.CommandContext(t.Context(), health[0], health[1:]...).Run() == nil {
				t.Errorf("node %s passes its health check while it drains", name)
			}
		})
	}
}
