package function

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// WithProviders returns a registry in which modules of the site's own stand in for others, as the providers setting
// asks. providers maps a module to the site's module. A function that the latter lacks stays as it was.
func (r *Registry) WithProviders(providers map[string]string) *Registry {
	with := *r
	with.providers = providers
	return &with
}

func (r *Registry) providerOf(name string) string {
	module, _, _ := strings.Cut(name, ".")
	return r.providers[module]
}

// fromProvider returns nil if the function has no provider, or its provider lacks it. A provider that is missing is an
// error, since the built-in module is known to be the wrong one.
func (r *Registry) fromProvider(name string) (*Function, error) {
	provider := r.providerOf(name)
	if provider == "" {
		return nil, nil
	}

	module, short, _ := strings.Cut(name, ".")
	provided := provider + "." + short
	if r.custom.Claims(provided, true) {
		return r.custom.Find(provided, false)
	}

	// A provider's file may call itself by the name of the module that it provides.
	if r.custom.Claims(name, true) {
		return nil, nil
	}
	return nil, fmt.Errorf( //nolint:staticcheck // a sentence of an UnknownError
		"The setting providers names '%s' for %s, and the site has no such module. Has it been synced?", provider, module)
}

// Override names the site's own code that replaces a built-in module, wholly or in part. It returns "" if there is
// none. A site's module that only adds functions replaces nothing.
func (r *Registry) Override(module string) string {
	if r == nil || r.custom == nil || module == "" {
		return ""
	}
	if provider := r.providers[module]; provider != "" {
		return "the provider " + provider
	}
	if !r.custom.Claims(module+".", true) {
		return ""
	}

	for _, name := range slices.Sorted(maps.Keys(r.byName)) {
		if !strings.HasPrefix(name, module+".") {
			continue
		}
		if own, _ := r.custom.Find(name, true); own != nil {
			return "the site's own " + name
		}
	}
	return ""
}
