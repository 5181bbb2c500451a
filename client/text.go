package client

import (
	"encoding/json"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/brief"
)

// TextTask makes a gig of a brief in words: the text is task_params.text, and its
// start the title and the description. It is of type custom and lasts 30 minutes.
// A gig is public, and so is its text.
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
