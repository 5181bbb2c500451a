package agentmcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/schema"
	"github.com/automata-board/automata/internal/wire"
)

// Seconds that a tool waits. The longest leaves time to answer within callTimeout.
const (
	usualWait   = 30
	longestWait = 50
)

type argument struct {
	name     string
	schema   *jsonschema.Schema
	required bool
}

// fields makes arguments of a request's fields, with their comments and limits.
func fields(request proto.Message, names ...string) []argument {
	s := schema.Flat(request.ProtoReflect().Descriptor(), schema.Request)
	args := make([]argument, len(names))
	for i, name := range names {
		if s.Properties[name] == nil {
			panic("no field " + name)
		}
		args[i] = argument{name, s.Properties[name], slices.Contains(s.Required, name)}
	}
	return args
}

func required(args []argument) []argument {
	for i := range args {
		args[i].required = true
	}
	return args
}

// withDefault makes an argument optional, and says what stands in for it.
func (a argument) withDefault(words string) argument {
	own, _, _ := strings.Cut(a.schema.Description, " The default is")
	a.required, a.schema.Description = false, own+" The default is "+words+"."
	return a
}

func waitArgument(until string) []argument {
	return []argument{{name: "wait_seconds", schema: &jsonschema.Schema{
		Type: "integer", Minimum: new(0.0), Maximum: new(float64(longestWait)),
		Description: fmt.Sprintf("How long to wait for %s. The default is %d.", until, usualWait),
	}}}
}

// call is one use of a tool.
type call struct {
	arguments map[string]json.RawMessage
	// gigID and wait are the arguments that many tools share.
	gigID    string
	wait     int32
	progress *progress
}

// readCall refuses an unknown argument, since a misspelt reward would otherwise
// post, and pay for, another gig than was meant.
func readCall(raw json.RawMessage, takes []argument) (*call, error) {
	c := &call{wait: usualWait}
	// preparedInput has made the object a string.
	if quoted := ""; json.Unmarshal(raw, &quoted) == nil {
		raw = json.RawMessage(quoted)
	}
	if len(raw) > 0 && json.Unmarshal(raw, &c.arguments) != nil {
		return nil, fault.InvalidField("arguments", "must be a JSON object")
	}
	// Models send null for what they leave out, but a result may be null.
	maps.DeleteFunc(c.arguments, func(name string, value json.RawMessage) bool { return string(value) == "null" && name != "result" })
	var names []string
	var faults wire.Violations
	for _, arg := range takes {
		names = append(names, arg.name)
		if arg.required && c.arguments[arg.name] == nil {
			faults = append(faults, &pb.FieldViolation{Field: arg.name, Message: "is required"})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.arguments)) {
		if !slices.Contains(names, name) {
			faults = append(faults, &pb.FieldViolation{Field: name, Message: fmt.Sprintf("is unknown: the tool takes %v", names)})
		}
	}
	if len(faults) > 0 {
		return nil, fault.Invalid(faults)
	}
	gig, wait := new(pb.TaskClaim), new(pb.GetGigStatusRequest)
	if err := c.read(gig, wait); err != nil {
		return nil, err
	}
	c.gigID = strings.ToLower(strings.TrimSpace(gig.GetGigId()))
	if wait.GetWaitSeconds() < 0 {
		return nil, fault.InvalidField("wait_seconds", "must not be negative")
	}
	if c.arguments["wait_seconds"] != nil {
		c.wait = min(wait.GetWaitSeconds(), longestWait)
	}
	return c, nil
}

// readTerms gives the terms of a gig to post, with the defaults of those left out.
func (c *call) readTerms() (*pb.TaskDelegation, error) {
	for name, value := range map[string]string{"bounty_sats": "1", "ttl_minutes": "30", "max_attempts": "3", "task_params": "{}"} {
		if c.arguments[name] == nil {
			c.arguments[name] = json.RawMessage(value)
		}
	}
	terms := new(pb.TaskDelegation)
	return terms, c.read(terms)
}

// read gives each message the arguments that it has fields for. Limits are left to the board.
func (c *call) read(messages ...proto.Message) error {
	var faults wire.Violations
	for _, m := range messages {
		own := map[string]json.RawMessage{}
		for _, f := range wire.Fields(m.ProtoReflect().Descriptor()) {
			if value, given := c.arguments[f.Key]; given {
				own[f.Key] = value
			}
		}
		err := wire.Unmarshal(encode(own), m)
		if unread, ok := errors.AsType[wire.Violations](err); ok {
			faults = append(faults, unread...)
		} else if err != nil {
			return fault.Invalid(err)
		}
	}
	if len(faults) > 0 {
		return fault.Invalid(faults)
	}
	return nil
}
