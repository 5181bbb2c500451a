package console

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// action is what a form does: one RPC, whose request is the form's fields. Who
// may do it is for the services to say.
type action struct {
	rpc string
	// done gives the notice that follows the redirect, and must state what the reply shows. Without it
	// the page is shown at once, with the reply: that is for what must never be in a URL or a cookie.
	// A notice is remembered, so it quotes nothing that could be taken down.
	done func(reply proto.Message) string
	// call, if set, makes the call in place of a plain Invoke.
	call func(v *visit, req, reply proto.Message) error
	// then, if set, takes the reply, and may give the path to go on to.
	then func(v *visit, reply proto.Message) string
	// weighty is set if the form decides money or someone's case. The Enter key doesn't send it.
	weighty bool
	// signs is set if the form answers a challenge. If it is refused, the form that asked for that comes back.
	signs bool
}

// say is done for an action that has one outcome.
func say(notice string) func(proto.Message) string {
	return func(proto.Message) string { return notice }
}

func merge(tables ...map[string]action) map[string]action {
	all := map[string]action{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

// outcome is all that a form's success leads to, so that it can be given again.
type outcome struct {
	reply   proto.Message
	cookies []*http.Cookie
	// notice is shown at the path next. With no notice, the page is shown at once.
	notice, next string
	// unsent is a form to fill in again, under the session that has just begun.
	unsent  url.Values
	session string
}

// post carries out a form. It gives where to go next, or "" to show this page.
func (v *visit) post(p page) (next string, err error) {
	a, refused := v.readAction()
	if refused == nil {
		v.outcome, refused = v.repeats.once(v.sent.values, func() (outcome, error) { return a.run(v) })
	}
	if refused != nil {
		v.refuse(a, fault.From(refused))
		return "", nil
	}
	for _, c := range v.outcome.cookies {
		http.SetCookie(v.w, c)
	}
	switch o := v.outcome; {
	case o.unsent != nil:
		v.sent, v.Notice = submission{values: o.unsent, filled: true}, "You are signed in again. What you typed is in its form below, and has not been sent."
		return "", v.resume(o.session)
	case o.notice == "":
		v.sent.reply, v.Notice = o.reply, ""
		return "", nil
	default:
		v.leaveNotice(o.notice, p.queue && !v.signingIn())
		return cmp.Or(o.next, v.r.URL.RequestURI()), nil
	}
}

func (v *visit) readAction() (action, error) {
	body, err := edge.ReadBody(v.r)
	if err != nil {
		return action{}, err
	}
	if v.sent.values, err = url.ParseQuery(string(body)); err != nil {
		return action{}, fault.Invalid(errors.New("the form can't be read"))
	}
	a, known := v.actions[v.sent.values.Get("do")]
	if !known {
		return a, fault.Invalid(errors.New("the form asks for nothing that the console does"))
	}
	return a, nil
}

// refuse has the form drawn again with what was typed, or kept while its sender signs in.
func (v *visit) refuse(a action, refusal *fault.Error) {
	v.status, v.Notice = refusal.HTTPStatus(), ""
	lapsed := refusal.Reason == pb.ErrorReason_ERROR_REASON_TOKEN_INVALID || refusal.Reason == pb.ErrorReason_ERROR_REASON_GRANT_INVALID
	switch asked := pending(v.sent.values); {
	case a.signs && asked != nil:
		v.sent.values = asked
	case lapsed && v.Session == nil && !v.signingIn():
		v.Notice = "Your session has ended, so nothing was sent. Sign in, and what you typed comes back."
		v.sent = submission{values: url.Values{"do": {"SignInChallenge"}, pendingField: {v.sent.values.Encode()}}}
		return
	}
	v.sent.refusal, v.sent.filled = refusal, true
}

// signingIn reports whether the form is a step of signing in, which any page may have to show.
func (v *visit) signingIn() bool {
	return slices.Contains([]string{"SignInChallenge", "SignIn", "RedeemSignInLink"}, v.sent.values.Get("do"))
}

func (a action) run(v *visit) (_ outcome, err error) {
	method := wire.Methods()[a.rpc]
	req, reply := wire.New(method.Input()), wire.New(method.Output())
	if err := readForm(v.sent.values, req); err != nil {
		return outcome{}, err
	}
	// A second click makes the browser hang up on the first, whose outcome it still needs.
	page := v.ctx
	v.ctx = context.WithoutCancel(page)
	defer func() { v.ctx = page }()
	if a.call != nil {
		err = a.call(v, req, reply)
	} else {
		err = v.services.Invoke(v.ctx, a.rpc, req, reply)
	}
	if v.outcome.reply = reply; err != nil || a.done == nil {
		return v.outcome, err
	}
	if v.outcome.notice = a.done(reply); a.then != nil {
		next := a.then(v, reply)
		v.outcome.next = next
	}
	// An outcome is remembered for minutes, and a takedown wouldn't reach the text in it.
	v.outcome.reply = nil
	return v.outcome, nil
}

// usdcPrefix marks an input that takes USDC for a field of atomic units.
const usdcPrefix = "usdc:"

// readForm takes a list as one item a line, and passes over what isn't a field.
func readForm(form url.Values, req proto.Message) error {
	values := url.Values{}
	for _, f := range wire.Fields(req.ProtoReflect().Descriptor()) {
		for _, value := range form[f.Key] {
			items := []string{strings.ReplaceAll(value, "\r\n", "\n")}
			if f.IsList() {
				items = strings.Split(items[0], "\n")
			}
			for _, item := range items {
				values.Add(f.Key, strings.TrimSpace(item))
			}
		}
		if err := readUSDC(form, values, f.Key); err != nil {
			return err
		}
	}
	if violations, ok := errors.AsType[wire.Violations](wire.UnmarshalQuery(values, req)); ok {
		return fault.Invalid(violations.Complete(req))
	}
	return nil
}

func readUSDC(from, to url.Values, name string) error {
	typed := strings.TrimSpace(from.Get(usdcPrefix + name))
	if typed == "" {
		return nil
	}
	var amount money.Amount
	if amount.Set(typed) != nil {
		return fault.InvalidField(name, "must be an amount of USDC with a point and at most 6 decimals, such as 0.05")
	}
	to.Set(name, string(amount.Units()))
	return nil
}
