package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/brief"
)

// TextTask makes a gig of a brief in words: the text is task_params.text, and its
// start the title and the description. It is of type custom and lasts 30 minutes.
// Its text is public. If the task is made private and keeps this title, it is posted as "A private gig".
func TextTask(text string) *pb.TaskDelegation { return brief.Task(text) }

// member gives the string that a JSON object has under exactly this key.
func member(object, key string) (string, bool) {
	var members map[string]json.RawMessage
	var text *string
	if json.Unmarshal([]byte(object), &members) != nil || json.Unmarshal(members[key], &text) != nil || text == nil {
		return "", false
	}
	return *text, true
}

// compact gives a JSON value without its spaces. name is what an error calls it.
func compact(name string, value json.RawMessage) (string, error) {
	var text bytes.Buffer
	if err := json.Compact(&text, value); err != nil {
		return "", fmt.Errorf("the %s is not JSON: %w", name, err)
	}
	if !utf8.Valid(value) {
		return "", fmt.Errorf("the %s must be UTF-8", name)
	}
	return text.String(), nil
}

// withPublicTitle keeps a private text out of the title, which everyone sees.
func withPublicTitle(task *pb.TaskDelegation) *pb.TaskDelegation {
	if !task.GetPrivate() {
		return task
	}
	if text, ok := member(task.GetTaskParams(), "text"); ok && task.GetTitle() == brief.Task(text).GetTitle() {
		task = proto.CloneOf(task)
		task.Title = brief.PrivateTitle
	}
	return task
}
