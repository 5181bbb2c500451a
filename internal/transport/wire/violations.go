package wire

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// maxViolations bounds the list for a request that is wrong everywhere.
const maxViolations = 100

// Violations lists what is wrong with a request, field by field.
type Violations []*pb.FieldViolation

// Error names every field and its fault.
func (vs Violations) Error() string {
	parts := make([]string, len(vs))
	for i, v := range vs {
		parts[i] = strings.TrimSpace(v.GetField() + " " + v.GetMessage())
	}
	return strings.Join(parts, "; ")
}

func (vs *Violations) add(path, format string, args ...any) {
	if len(*vs) < maxViolations {
		*vs = append(*vs, &pb.FieldViolation{Field: path, Message: fmt.Sprintf(format, args...)})
	}
}

// addOnce passes over a field that is reported already, or lies inside one.
func (vs *Violations) addOnce(path, message string) {
	if !slices.ContainsFunc(*vs, func(v *pb.FieldViolation) bool {
		return v.GetField() == "" || v.GetField() == path || strings.HasPrefix(path, v.GetField()+".")
	}) {
		vs.add(path, "%s", message)
	}
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
