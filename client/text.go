package client

import (
	"encoding/json"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// TextTask makes a gig of a brief in words: the text is task_params.text, and its
// start the title and the description. It is of type custom and lasts 30 minutes.
// A gig is public, and so is its text.
func TextTask(text string) *pb.TaskDelegation {
	const titleLength, descriptionLength = 80, 500
	text = strings.ToValidUTF8(text, "\uFFFD")
	start := trimFile(text)
	firstLine, _, _ := strings.Cut(start, "\n")
	return &pb.TaskDelegation{
		Title: prefix(strings.TrimSpace(firstLine), titleLength), Description: prefix(start, descriptionLength),
		TaskType: pb.TaskType_TASK_TYPE_CUSTOM, TaskParams: `{"text":` + quote(text) + `}`, BountySats: 1, TtlMinutes: 30,
	}
}

// prefix gives up to n characters from the start of text.
func prefix(text string, n int) string {
	for i := range text {
		if n--; n < 0 {
			return text[:i]
		}
	}
	return text
}

// quote gives a JSON string. Escaping for HTML would count against the board's limits.
func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be encoded, and a Builder takes any write
	return strings.TrimSuffix(quoted.String(), "\n")
}

// member gives the string that a JSON object has under exactly this key.
func member(object, key string) (string, bool) {
	var members map[string]json.RawMessage
	var text *string
	if json.Unmarshal([]byte(object), &members) != nil || json.Unmarshal(members[key], &text) != nil || text == nil {
		return "", false
	}
	return *text, true
}
