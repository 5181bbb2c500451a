package gateway

import (
	"bytes"
	"context"
	_ "embed"
	"text/template"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

//go:embed hub_guide.md.tmpl
var hubGuideText string

var hubGuideTemplate = template.Must(template.New("guide").Parse(hubGuideText))

func (d documents) hubGuide(ctx context.Context) ([]byte, error) {
	protocols, err := d.registry.GetProtocols(ctx, &pb.GetProtocolsRequest{})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = hubGuideTemplate.Execute(&out, struct {
		URL string
		Hub *pb.GetProtocolsResponse
	}{d.publicURL, protocols})
	return out.Bytes(), err
}
