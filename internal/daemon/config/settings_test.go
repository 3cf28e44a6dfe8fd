package config

import (
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

func TestSettingsThatAreLeftOutHaveTheirDefaults(t *testing.T) {
	s := SettingsOf(value.NewDict())
	if s.Renderer != "jinja|yaml" || !s.StateAutoOrder || s.Test || s.Saltenv != "" || s.StateQueue != value.False {
		t.Errorf("got %+v", s)
	}
}

func TestAnOverlayChangesFieldsAndOptsAlikeInACopy(t *testing.T) {
	base := SettingsOf(value.NewDict().Set("saltenv", value.Str("dev")).Set("env_order", value.Str("dev")))

	with := base.With(value.NewDict().Set("test", value.Int(1)).Set("saltenv", value.None).Set("own", value.True))
	if !with.Test || with.Saltenv != "" || !slices.Equal(with.EnvOrder, []string{"dev"}) || !with.Opts.Has("own") {
		t.Errorf("the copy is %+v", with)
	}
	if base.Test || base.Saltenv != "dev" || base.Opts.Has("own") {
		t.Errorf("the original became %+v", base)
	}
}
