// Command comments strips a descriptor set, in place, of all source information
// but the leading comments. The rest differs from one release of buf to the next.
package main

import (
	"log"
	"os"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	_ "github.com/automata-board/automata/gen/automata/v1" // known options are written in one order
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: comments FILE")
	}
	if err := strip(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func strip(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(data, &set); err != nil {
		return err
	}
	type location = descriptorpb.SourceCodeInfo_Location
	for _, file := range set.GetFile() {
		info := file.GetSourceCodeInfo()
		info.Location = slices.DeleteFunc(info.GetLocation(), func(l *location) bool { return l.GetLeadingComments() == "" })
		slices.SortFunc(info.GetLocation(), func(a, b *location) int { return slices.Compare(a.GetPath(), b.GetPath()) })
	}
	if data, err = (proto.MarshalOptions{Deterministic: true}).Marshal(&set); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
