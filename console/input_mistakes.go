package console

import (
	"regexp"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// schemaMistakes put the commonest findings of the schema's checker in people's words.
var schemaMistakes = []struct {
	finding *regexp.Regexp
	words   string
}{
	{regexp.MustCompile(`^minLength: got .*, want (.*)`), "must have at least $1 characters"},
	{regexp.MustCompile(`^maxLength: got .*, want (.*)`), "must have at most $1 characters"},
	{regexp.MustCompile(`^minItems: got .*, want (.*)`), "must have at least $1 items"},
	{regexp.MustCompile(`^maxItems: got .*, want (.*)`), "must have at most $1 items"},
	{regexp.MustCompile(`^minimum: got .*, want (.*)`), "must be at least $1"},
	{regexp.MustCompile(`^maximum: got .*, want (.*)`), "must be at most $1"},
	{regexp.MustCompile(`^exclusiveMinimum: got .*, want (.*)`), "must be more than $1"},
	{regexp.MustCompile(`^exclusiveMaximum: got .*, want (.*)`), "must be less than $1"},
	{regexp.MustCompile(`^multipleOf: got .*, want (.*)`), "must be a multiple of $1"},
	{regexp.MustCompile(`^got number, want integer$`), "must be a whole number"},
}

// restate moves a mistake that the service found beside the input that holds it, and rewords it.
func (f inputForm) restate(mistake *pb.FieldViolation) {
	finding, ofSchema := strings.CutPrefix(mistake.GetMessage(), "breaks the schema: ")
	if ofSchema {
		mistake.Message = "isn't what the seller takes: " + finding
	}
	for _, known := range schemaMistakes {
		if known.finding.MatchString(finding) {
			mistake.Message = known.finding.ReplaceAllString(finding, known.words)
		}
	}
	for _, in := range f.Inputs {
		place := inputField
		if f.object {
			place = in.Name
		}
		if inside, found := strings.CutPrefix(mistake.GetField(), place+"."); found {
			mistake.Field, mistake.Message = in.Name, "has a part, "+inside+", that "+mistake.GetMessage()
			return
		} else if mistake.GetField() == place {
			mistake.Field = in.Name
			return
		}
	}
}
