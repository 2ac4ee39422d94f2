package wellknown

import (
	"strings"
	"testing"
)

func TestStages(t *testing.T) {
	for _, c := range []struct {
		names                 string
		production, throwaway bool
	}{
		{"prod prod-eu shop_production db.prd.example.com ProdAdmin prod2 PROD_URL shop-live test-runner-prod", true, false},
		{"product-catalog nonprod non-prod preprod pre-prod reproduce producer live-chat live/dev prod_copy shop_dev latest", false, false},
		{"shop_test test_shop tmp1 shop-e2e ShopTests", false, true},
	} {
		for name := range strings.FieldsSeq(c.names) {
			if IsProduction(name) != c.production || IsThrowaway(name) != c.throwaway {
				t.Errorf("%s: production %t, throwaway %t", name, IsProduction(name), IsThrowaway(name))
			}
		}
	}
}
