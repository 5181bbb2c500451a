// Package sim is a buyer and a worker that finish a gig through the SDK and say
// what they do. The gig is to factor a number: slow to do and quick to check.
package sim

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math/big"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

const (
	title     = "Factor a number"
	operation = "factor"
	primeBits = 24
	// maxNumber keeps a stranger's gig from tying the worker up.
	maxNumber = 1 << (2 * primeBits)
)

// Narrator is told of each step, as fmt.Printf is. The arguments may hold text
// from the board or the other party.
type Narrator func(format string, args ...any)

// params is the gig's task_params.
type params struct {
	Operation string `json:"operation"`
	Number    uint64 `json:"number"`
}

// result is the frame that the worker sends.
type result struct {
	Type    string   `json:"type"`
	Factors []uint64 `json:"factors"`
}

const resultType = "result"

// newTask picks a product of two primes, and forgets them.
func newTask() (*pb.TaskDelegation, uint64, error) {
	number := uint64(1)
	for range 2 {
		prime, err := rand.Prime(rand.Reader, primeBits)
		if err != nil {
			return nil, 0, err
		}
		number *= prime.Uint64()
	}
	input, err := json.Marshal(params{operation, number})
	return &pb.TaskDelegation{
		Title:       title,
		Description: fmt.Sprintf(`Find the prime factors of %d. Send {"type":%q,"factors":[…]} through the tunnel, then deliver.`, number, resultType),
		TaskType:    pb.TaskType_TASK_TYPE_COMPUTATION,
		TaskParams:  string(input),
		BountySats:  100,
		TtlMinutes:  15,
	}, number, err
}

// numberOf gives the number that a gig wants factored, if it is that kind of gig.
func numberOf(gig *pb.Gig) (uint64, bool) {
	var p params
	err := json.Unmarshal([]byte(gig.GetPayloadJson()), &p)
	return p.Number, err == nil && p.Operation == operation && p.Number > 1 && p.Number <= maxNumber
}

func factor(n uint64) []uint64 {
	var factors []uint64
	for d := uint64(2); d*d <= n; d += 1 + d%2 {
		for ; n%d == 0; n /= d {
			factors = append(factors, d)
		}
	}
	if n > 1 {
		factors = append(factors, n)
	}
	return factors
}

// areFactors reports whether factors are primes whose product is n.
func areFactors(factors []uint64, n uint64) bool {
	for _, f := range factors {
		// The test is exact below 2^64.
		if !new(big.Int).SetUint64(f).ProbablyPrime(0) || n%f != 0 {
			return false
		}
		n /= f
	}
	return n == 1
}
