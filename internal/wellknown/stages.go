package wellknown

import (
	"strings"
	"unicode"
)

// IsProduction reports whether a name, such as that of a host or a cluster, says that it is production.
// It goes by whole words: "shop-prod2" and "ProdAdmin" do, "product-catalog" and "non-prod" do not.
func IsProduction(name string) bool {
	words := wordsOf(name)
	for i, word := range words {
		before, after := strings.Join(words[max(0, i-1):i], ""), strings.Join(words[i+1:min(len(words), i+2)], "")
		switch {
		case ListHas("non not no pre fake mock", before), ListHas("like copy clone", after):
		case ListHas("prod production prd proddb", word):
			return true
		case word == "live" && !ListHas("chat stream streaming demo reload view preview com", after):
			if !ListHasAny("dev development staging stage qa uat sandbox local "+throwawayWords, words) {
				return true
			}
		}
	}
	return false
}

const throwawayWords = "test tests testing testdb tmpdb tmpvol testvol unittest pytest tmp temp scratch throwaway ephemeral ci"

// IsThrowaway reports whether a name says that what it names holds nothing to keep, as "shop_test" does.
// A database for development may hold hours of work, so "dev" does not.
func IsThrowaway(name string) bool {
	return !IsProduction(name) && ListHasAny(throwawayWords, wordsOf(strings.ReplaceAll(name, "e2e", "test")))
}

// IsPreview reports whether a name says that it is a stage before production, to which deploying is ordinary work.
func IsPreview(name string) bool {
	const stages = "dev develop development stag stage staging stg preview previews test testing qa uat sandbox local pr preprod nonprod"
	return !IsProduction(name) && ListHasAny(stages, wordsOf(name))
}

// IsReleaseJob reports whether the name of a CI job or a task says that it deploys, releases or takes down.
func IsReleaseJob(name string) bool {
	words := wordsOf(name)
	return ListHasAny("deploy deployment redeploy release publish promote rollout rollback ship cd destroy teardown", words) &&
		!ListHasAny("notes drafter check checks lint", words)
}

// wordsOf is [Words], with digits as separators.
func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.Join(Words(name), " "), func(r rune) bool { return !unicode.IsLetter(r) })
}
