"""Writes the models of this folder, by both of PyTorch's exporters. It needs torch and onnxscript."""

from pathlib import Path

import onnx
import torch
import torch.nn.functional as F
from torch import nn


class Tcn(nn.Module):
    """Pads both ends, and then cuts the far one off."""

    def __init__(self):
        super().__init__()
        self.convs = nn.ModuleList(nn.Conv1d(4, 4, 3, dilation=d, padding=2 * d) for d in (1, 2, 4))
        self.norm = nn.BatchNorm1d(4)
        self.head = nn.Linear(4, 3)

    def forward(self, x):
        for conv in self.convs:
            x = F.relu(self.norm(conv(x)[:, :, : -conv.padding[0]].contiguous()) + x)
        return F.log_softmax(self.head(x.transpose(1, 2)), -1)


class WaveNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Conv1d(1, 2, 1)
        self.gates = nn.ModuleList(nn.Conv1d(2, 4, 2, dilation=d) for d in (1, 8, 64, 512))
        self.mixes = nn.ModuleList(nn.Conv1d(2, 2, 1) for _ in self.gates)

    def forward(self, x):
        x = self.first(x)
        skips = 0
        for gate, mix in zip(self.gates, self.mixes, strict=True):
            signal, opening = gate(F.pad(x, (gate.dilation[0], 0))).chunk(2, 1)
            z = torch.tanh(signal) * torch.sigmoid(opening)
            skips = skips + z[:, :, -x.size(2) :]
            x = x + mix(z)
        return skips


class SpectralDenoiser(nn.Module):
    """Its strides are over frequency."""

    def __init__(self):
        super().__init__()
        self.encoder = nn.Conv2d(1, 2, (2, 3), (1, 2), (1, 0))
        self.lstm = nn.LSTM(8, 8, batch_first=True)
        self.decoder = nn.ConvTranspose2d(4, 1, (2, 3), (1, 2))

    def forward(self, x):
        skip = F.elu(self.encoder(x.unsqueeze(1))[:, :, :-1])
        batch, channels, time, bins = skip.shape
        rows = self.lstm(skip.permute(0, 2, 1, 3).reshape(batch, time, channels * bins))[0]
        inner = rows.view(batch, time, channels, bins).permute(0, 2, 1, 3)
        return torch.sigmoid(self.decoder(torch.cat([inner, skip], 1))[:, :, :-1]).squeeze(1) * x


class WaveDenoiser(nn.Module):
    """Its strides are over time."""

    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList([nn.Conv1d(1, 8, 8, 4), nn.Conv1d(4, 6, 4, 2)])
        self.gru = nn.GRU(6, 6)
        self.up = nn.ModuleList([nn.ConvTranspose1d(6, 4, 4, 2), nn.ConvTranspose1d(4, 1, 8, 4)])

    def forward(self, x):
        outer = F.glu(self.down[0](F.pad(x, (4, 0))), 1)
        inner = F.relu(self.down[1](F.pad(outer, (2, 0))))
        y = self.gru(inner.permute(2, 0, 1))[0].permute(1, 2, 0)
        y = F.relu(self.up[0](y + inner))[..., : outer.shape[-1]]
        return self.up[1](y + outer)[..., : x.shape[-1]]


class FrontEnd(nn.Module):
    def __init__(self, pad_mode):
        super().__init__()
        self.pad_mode = pad_mode
        self.register_buffer("window", torch.hann_window(32))
        self.bands = nn.Linear(17, 3)

    def forward(self, x):
        options = {"window": self.window, "pad_mode": self.pad_mode}
        if torch.jit.is_tracing():  # The older exporter has no complex numbers.
            parts = torch.stft(x, 32, 8, return_complex=False, **options)
        else:
            parts = torch.view_as_real(torch.stft(x, 32, 8, return_complex=True, **options))
        return torch.log(self.bands(parts.pow(2).sum(-1).transpose(1, 2)).abs() + 1)


class DualPath(nn.Module):
    """One recurrence runs across each frame, both ways, and one along time."""

    def __init__(self):
        super().__init__()
        self.across = nn.GRU(3, 2, batch_first=True, bidirectional=True)
        self.along = nn.GRU(4, 4, batch_first=True)

    def forward(self, x):
        batch, time, bins, channels = x.shape
        y = self.across(x.reshape(batch * time, bins, channels))[0].reshape(batch, time, bins, 4)
        y = self.along(y.permute(0, 2, 1, 3).reshape(batch * bins, time, 4))[0]
        return y.reshape(batch, bins, time, 4).permute(0, 2, 1, 3)


def export(name, model, shape, axis, dynamo):
    """Leaves the length open, but where the newer exporter cannot: for recurrent layers."""
    if not dynamo:
        options = {"dynamic_axes": {"x": {axis: "time"}}}
    elif any(isinstance(layer, nn.RNNBase) for layer in model.modules()):
        options = {}
    else:
        options = {"dynamic_shapes": [{axis: torch.export.Dim.DYNAMIC}]}
    path = Path(__file__).with_name(f"{name}.{'dynamo' if dynamo else 'script'}.onnx")
    ports = {"input_names": ["x"], "output_names": ["y"], "external_data": False}
    torch.onnx.export(model.eval(), (torch.randn(shape),), path, dynamo=dynamo, **ports, **options)
    saved = onnx.load(path)
    # Most of the file is stack traces.
    for part in (saved.graph, *saved.graph.node, *saved.graph.input, *saved.graph.output):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    saved.graph.ClearField("value_info")
    onnx.save(saved, path)


if __name__ == "__main__":
    torch.manual_seed(0)
    for dynamo in (False, True):
        export("tcn", Tcn(), (1, 4, 48), 2, dynamo)
        export("wavenet", WaveNet(), (1, 1, 1200), 2, dynamo)
        export("spectral_denoiser", SpectralDenoiser(), (1, 24, 9), 1, dynamo)
        export("wave_denoiser", WaveDenoiser(), (1, 1, 128), 2, dynamo)
        export("front_end", FrontEnd("constant"), (1, 128), 1, dynamo)
        export("mirrored_front_end", FrontEnd("reflect"), (1, 128), 1, dynamo)
        export("dual_path", DualPath(), (2, 12, 5, 3), 1, dynamo)
