// Package operator serves those who run a board: its keys, webhooks, income and set-up.
package operator

import (
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/store"
)

// Config is what the service is built on.
type Config struct {
	Webhooks *Webhooks
	Keys     *keyring.Keyring
	Store    *store.Store
	Billing  *billing.Service
	// Diagnose checks the node's configuration.
	Diagnose func(context.Context) *pb.CheckSetupResponse
}

type service struct {
	pb.UnimplementedOperatorServiceServer
	Config
}

// New makes the service.
func New(c Config) pb.OperatorServiceServer { return &service{Config: c} }
