package server

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402/chain"
)

// checkPatience is how long a check waits for what it asks.
const checkPatience = 10 * time.Second

// doctor checks a configuration. It moves no money, and leaves nothing behind.
type doctor struct {
	*settings
	// wrong is what Start would refuse the settings for.
	wrong problems
	// serving is set if the configuration is that of this process's own board.
	serving bool

	// The first round of checks finds these for the second. Each is nil if it could not be had.
	database         *store.Inspection
	boardKeys        []*keyring.Key
	chain            *chain.Chain
	facilitator      *billing.Processor
	facilitatorAhead *time.Duration
}

// Diagnose checks a configuration as far as that can be done without starting it.
// A server may be running with the same one.
func Diagnose(ctx context.Context, c Config) *pb.CheckSetupResponse {
	set, wrong := c.read()
	return (&doctor{settings: set, wrong: wrong}).run(ctx)
}

func (s *Server) diagnose(ctx context.Context) *pb.CheckSetupResponse {
	return (&doctor{settings: s.settings, serving: true}).run(ctx)
}

type check struct {
	name string
	run  func(context.Context) finding
}

func (d *doctor) run(ctx context.Context) *pb.CheckSetupResponse {
	reply := &pb.CheckSetupResponse{Ok: true}
	add := func(name string, f finding) {
		c := &pb.SetupCheck{Name: name, Status: f.status, Finding: d.conceal(f.text)}
		if f.fix != "" {
			c.Fix = new(d.conceal(f.fix))
		}
		reply.Checks, reply.Ok = append(reply.Checks, c), reply.GetOk() && f.status != pb.CheckStatus_CHECK_STATUS_FAILED
	}
	for _, f := range d.checkSettings() {
		add("settings", f)
	}
	// The checks of a round run side by side, so that several silent services cost one wait.
	for _, round := range [][]check{
		{
			{"database", d.checkDatabase}, {"nats", d.checkNATS}, {"files", d.checkFileStore},
			{"facilitator", d.checkFacilitator}, {"report facilitator", d.checkReportFacilitator}, {"chain", d.checkChain},
		},
		{{"token", d.checkToken}, {"escrow", d.checkEscrowSetup}, {"clock", d.checkClock}, {"key", d.checkKey}, {"tls", d.checkCertificate}, {"ports", d.checkPorts}},
		{{"public url", d.checkPublicURL}},
	} {
		for i, f := range runTogether(ctx, round) {
			add(round[i].name, f)
		}
	}
	if d.chain != nil {
		d.chain.Close()
	}
	return reply
}

func runTogether(ctx context.Context, checks []check) []finding {
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	findings := make([]finding, len(checks))
	var running sync.WaitGroup
	for i, c := range checks {
		running.Go(func() { findings[i] = c.run(ctx) })
	}
	running.Wait()
	return findings
}

func (d *doctor) checkSettings() (findings []finding) {
	for _, problem := range d.wrong {
		flag, _, _ := strings.Cut(problem.Error(), ":")
		findings = append(findings, failed("%v", problem).fixBy("change %s; `automata serve --help` describes it", flag))
	}
	if findings == nil {
		return []finding{passed("every setting is well formed")}
	}
	return findings
}

// anyWrong reports whether the settings' own check has failed for one of the flags.
func (d *doctor) anyWrong(flags ...string) bool {
	return slices.ContainsFunc(d.wrong, func(problem error) bool {
		flag, _, _ := strings.Cut(problem.Error(), ":")
		return slices.Contains(flags, strings.TrimPrefix(flag, "--"))
	})
}

var (
	// A key that was given to the wrong flag is quoted in that flag's error.
	hexKey   = regexp.MustCompile(`[0-9a-fA-F]{64,}`)
	userInfo = regexp.MustCompile(`://[^\s"]*@`)
)

// conceal removes the secrets that an error of a library or of another service may quote.
func (d *doctor) conceal(text string) string {
	const hidden, shortest = "[hidden]", 8 // a shorter one would match ordinary words
	secrets := append([]string{d.Credentials.Token, d.Credentials.CDPKeySecret, d.S3Key.Secret, d.S3Key.SessionToken}, d.WebhookSecrets...)
	if d.processor.url != nil {
		secrets = append(secrets, strings.Trim(d.processor.url.Path, "/")) // a redirect repeats it, with any key in it
	}
	for _, secret := range secrets {
		if len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, hidden)
		}
	}
	text = userInfo.ReplaceAllStringFunc(hexKey.ReplaceAllString(text, hidden), func(found string) string {
		if found == "://user:password@" { // our own example of a URL
			return found
		}
		return "://" + hidden + "@"
	})
	return strings.Join(strings.Fields(strings.NewReplacer(":\n", ": ", "\n", "; ").Replace(text)), " ")
}

// finding is the outcome of a check, or of a part of one.
type finding struct {
	status    pb.CheckStatus
	text, fix string
}

func passed(format string, args ...any) finding {
	return finding{status: pb.CheckStatus_CHECK_STATUS_PASSED, text: fmt.Sprintf(format, args...)}
}

func warned(format string, args ...any) finding {
	return finding{status: pb.CheckStatus_CHECK_STATUS_WARNING, text: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) finding {
	return finding{status: pb.CheckStatus_CHECK_STATUS_FAILED, text: fmt.Sprintf(format, args...)}
}

func skipped(why string) finding {
	return finding{status: pb.CheckStatus_CHECK_STATUS_SKIPPED, text: why}
}

// blocked is for a check that can't run until another has passed.
func blocked(by string) finding { return skipped("the check of the " + by + " must pass first") }

func (f finding) fixBy(format string, args ...any) finding {
	f.fix = fmt.Sprintf(format, args...)
	return f
}

var bySeverity = []pb.CheckStatus{
	pb.CheckStatus_CHECK_STATUS_SKIPPED, pb.CheckStatus_CHECK_STATUS_PASSED, pb.CheckStatus_CHECK_STATUS_WARNING, pb.CheckStatus_CHECK_STATUS_FAILED,
}

// together joins the parts of a check, which has the status of the worst.
func together(parts ...finding) finding {
	var texts, fixes []string
	for _, part := range parts {
		if texts = append(texts, part.text); part.fix != "" && !slices.Contains(fixes, part.fix) {
			fixes = append(fixes, part.fix)
		}
	}
	worst := slices.MaxFunc(parts, func(a, b finding) int {
		return cmp.Compare(slices.Index(bySeverity, a.status), slices.Index(bySeverity, b.status))
	})
	return finding{worst.status, strings.Join(texts, "; "), strings.Join(fixes, "; ")}
}
