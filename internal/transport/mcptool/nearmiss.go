package mcptool

import (
	"strings"

	"github.com/xrash/smetrics"
)

// nearMiss gives the known name that an unknown one was probably meant as, or "".
func nearMiss(name string, known []string) string {
	plain := strings.NewReplacer("_", "", "-", "", " ", "")
	given := plain.Replace(strings.ToLower(name))
	if len(given) > 64 {
		return ""
	}
	nearest, least := "", len(given)+64
	for _, candidate := range known {
		wanted := plain.Replace(strings.ToLower(candidate))
		firstWord, _, _ := strings.Cut(strings.ToLower(candidate), "_")
		distance := smetrics.WagnerFischer(given, wanted, 1, 1, 1)
		misspelt := distance <= 1 || distance == 2 && len(wanted) >= 5
		shortened := len(given) >= 3 && strings.HasPrefix(wanted, given) || len(given) >= 5 && strings.Contains(wanted, given)
		reworded := len(firstWord) >= 5 && strings.HasPrefix(given, firstWord) // reward_usdc for reward_amount
		if (misspelt || shortened || reworded) && distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}
