// Package brief turns a request in plain words into a gig, the same way for the SDK and for A2A.
package brief

import (
	"encoding/json"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Task makes a gig of a text. client.TextTask documents its terms.
func Task(text string) *pb.TaskDelegation {
	const titleLength, descriptionLength = 80, 500
	text = strings.ToValidUTF8(text, "\uFFFD")
	start := strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	firstLine, _, _ := strings.Cut(start, "\n")
	return &pb.TaskDelegation{
		Title: Prefix(strings.TrimSpace(firstLine), titleLength), Description: Prefix(start, descriptionLength),
		TaskType: pb.TaskType_TASK_TYPE_CUSTOM, TaskParams: `{"text":` + Quote(text) + `}`, BountySats: 1, TtlMinutes: 30,
	}
}

// PrivateTitle replaces the title that Task takes from the text, where the text is private. A title is always public.
const PrivateTitle = "A private gig"

// Prefix gives up to n characters from the start of text.
func Prefix(text string, n int) string {
	for i := range text {
		if n--; n < 0 {
			return text[:i]
		}
	}
	return text
}

// Quote gives a JSON string. Escaping for HTML would count against the board's limits.
func Quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be encoded, and a Builder takes any write
	return strings.TrimSuffix(quoted.String(), "\n")
}
