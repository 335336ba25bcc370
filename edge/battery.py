"""The charge of a lithium-ion cell, whose voltage reaches a pin halved by two resistors."""

import machine

# Millivolts under a light load, at 0%, 10% and so on: a rule of thumb.
_DISCHARGE = 3300, 3600, 3700, 3750, 3790, 3830, 3870, 3920, 3970, 4060, 4170


class Cell:
    def __init__(self, pin: "int | str") -> None:
        self._adc = machine.ADC(machine.Pin(pin))
        self._level = 0
        if hasattr(self._adc, "atten"):  # an ESP32 would otherwise read only to 1 V
            self._adc.atten(machine.ADC.ATTN_11DB)

    def percent(self) -> int:
        """Smoothed over the dips that sending causes."""
        adc = self._adc
        reading = adc.read_uv() // 500 if hasattr(adc, "read_uv") else adc.read_u16() * 6600 >> 16
        self._level = level = (3 * (self._level or reading) + reading) >> 2
        for step in range(10):
            low, high = _DISCHARGE[step], _DISCHARGE[step + 1]
            if level < high:
                return int(max(10 * step + 10 * (level - low) // (high - low), 0))
        return 100
