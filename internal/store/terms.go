package store

import (
	"slices"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Text is split into terms here, and stored in the column terms. The engines only
// look terms up, whole or by their beginning, so they find the same rows.
//
// A change to the splitting needs a migration that has the stored terms made again.

const (
	// longestWord is in characters. The rest of a word is ignored.
	longestWord = 64
	// window is how many characters a term has in a script without spaces.
	window = 3
)

// A mark before a term says where in a row it stands. The full-text tables of
// SQLite list the marks as characters of a token.
const (
	inHeadline   = "^"
	inCapability = "+"
	wholeTag     = "#"
	wholeName    = "="
)

var (
	// unspaced holds the scripts in which a word may begin at any character. Korean
	// has spaces, but joins nouns and their particles. U+30FC lengthens a kana.
	unspaced = []*unicode.RangeTable{
		unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
		{R16: []unicode.Range16{{Lo: 0x30fc, Hi: 0x30fc, Stride: 1}}},
	}
	// accents are the marks that writers leave out: those of Latin, Greek and Cyrillic,
	// the vowel signs of Hebrew and Arabic, and variation selectors.
	accents = []*unicode.RangeTable{
		{R16: []unicode.Range16{{Lo: 0x300, Hi: 0x36f, Stride: 1}, {Lo: 0x591, Hi: 0x5c7, Stride: 1}, {Lo: 0x64b, Hi: 0x65f, Stride: 1}}},
		unicode.Variation_Selector,
	}
	// plainLetters covers the letters that Unicode doesn't split into a letter and an accent.
	plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ħ", "h", "ı", "i", "æ", "ae", "œ", "oe")
)

// fold removes the differences of case, accents and width.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(text)
	}
	bare := strings.Map(func(r rune) rune {
		if unicode.IsMark(r) && unicode.In(r, accents...) {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
	return norm.NFC.String(plainLetters.Replace(cases.Fold().String(bare)))
}

func isUnspaced(r rune) bool { return r > unicode.MaxLatin1 && unicode.In(r, unspaced...) }

// split gives the different words of a text, folded, and apart from them its runs of
// a script without spaces. They hold none of a query language's syntax.
func split(text string) (words, runs []string) {
	for field := range strings.FieldsFuncSeq(fold(text), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }) {
		for rest := []rune(field); len(rest) > 0; {
			isRun, end := isUnspaced(rest[0]), 1
			for end < len(rest) && isUnspaced(rest[end]) == isRun {
				end++
			}
			if isRun {
				runs = append(runs, string(rest[:end]))
			} else {
				words = append(words, string(rest[:min(end, longestWord)]))
			}
			rest = rest[end:]
		}
	}
	return distinct(words), distinct(runs)
}

func distinct(all []string) []string {
	slices.Sort(all)
	return slices.Compact(all)
}

// stem gives what the forms of an English word share.
func stem(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// windows gives the characters from each place in a run on, up to a window's length.
func windows(run string) []string {
	characters := []rune(run)
	all := make([]string, len(characters))
	for i := range characters {
		all[i] = string(characters[i:min(i+window, len(characters))])
	}
	return all
}

// termsOf gives the terms by which texts are found, each after a mark, which may be "".
func termsOf(mark string, texts ...string) (terms []string) {
	words, runs := split(strings.Join(texts, " "))
	for _, word := range words {
		terms = append(terms, mark+word, mark+stem(word))
	}
	for _, run := range runs {
		for _, w := range windows(run) {
			terms = append(terms, mark+w)
		}
	}
	return terms
}

// storedTerms is the value of the column terms. Each term has a space on both sides, for LIKE.
func storedTerms(terms ...[]string) string {
	return " " + strings.Join(distinct(slices.Concat(terms...)), " ") + " "
}
