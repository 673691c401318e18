//! Plots of shares, as SVG.

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

const SIZE: (u32, u32) = (680, 380);
const LEGEND_WIDTH: u32 = 130;
const MAX_TICKS: usize = 12;
const FONT: &str = "sans-serif";
/// Okabe and Ito's, which the colour-blind can tell apart.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(213, 94, 0),
    RGBColor(86, 180, 233),
    RGBColor(204, 121, 167),
    RGBColor(150, 150, 150),
    RGBColor(0, 0, 0),
];

/// A plot of shares from 0 to 1, for each of some categories.
pub struct Plot {
    pub title: String,
    /// What the horizontal and the vertical axis show.
    pub axes: [&'static str; 2],
    /// The labels along the horizontal axis.
    pub categories: Vec<String>,
    pub shape: PlotShape,
}

/// A name, and a value for each category.
type Series = (String, Vec<Option<f64>>);

/// The kind of a plot, with its values.
pub enum PlotShape {
    /// The least, the quartiles and the greatest of each category.
    Boxes(Vec<Option<[f64; 5]>>),
    Stacks(Vec<Series>),
    Curves(Vec<Series>),
}

type Area<'a> = DrawingArea<SVGBackend<'a>, plotters::coord::Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

impl Plot {
    pub fn svg(&self) -> String {
        let mut svg = String::new();
        self.draw(&SVGBackend::with_string(&mut svg, SIZE).into_drawing_area()).expect("a string can be written");
        svg
    }

    fn draw(&self, area: &Area) -> Drawn {
        area.fill(&WHITE)?;
        let series = match &self.shape {
            PlotShape::Boxes(_) => &[][..],
            PlotShape::Stacks(series) | PlotShape::Curves(series) => series,
        };
        let area = area.titled(&self.title, (FONT, 20))?;
        let (left, right) = area.split_horizontally(SIZE.0 - if series.is_empty() { 0 } else { LEGEND_WIDTH });
        let across = -0.5..self.categories.len() as f64 - 0.5;
        let mut builder = ChartBuilder::on(&left);
        let mut chart =
            builder.margin(10).x_label_area_size(44).y_label_area_size(62).build_cartesian_2d(across, -0.02..1.02)?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .x_labels(self.categories.len().min(MAX_TICKS))
            .y_labels(6)
            .max_light_lines(0)
            .label_style((FONT, 15))
            .x_label_formatter(&|x: &f64| self.categories.get(x.round() as usize).cloned().unwrap_or_default())
            .y_label_formatter(&|y: &f64| format!("{:.0}%", y.abs() * 100.0))
            .x_desc(self.axes[0])
            .y_desc(self.axes[1])
            .draw()?;
        match &self.shape {
            PlotShape::Boxes(boxes) => draw_boxes(&mut chart, boxes)?,
            PlotShape::Stacks(series) => draw_stacks(&mut chart, series)?,
            PlotShape::Curves(series) => draw_curves(&mut chart, series)?,
        }
        for (((name, _), colour), top) in series.iter().zip(COLOURS).zip((20..).step_by(22)) {
            right.draw(&Rectangle::new([(4, top), (16, top + 12)], colour.filled()))?;
            right.draw(&Text::new(name.as_str(), (22, top), (FONT, 15)))?;
        }
        Ok(())
    }
}

fn present<T: Copy>(values: &[Option<T>]) -> impl Iterator<Item = (f64, T)> {
    values.iter().enumerate().filter_map(|(index, value)| Some((index as f64, (*value)?)))
}

fn draw_boxes(chart: &mut Chart, boxes: &[Option<[f64; 5]>]) -> Drawn {
    let colour = COLOURS[0];
    for (x, [least, lower, median, upper, greatest]) in present(boxes) {
        let corners = [(x - 0.25, lower), (x + 0.25, upper)];
        chart.draw_series([colour.mix(0.25).filled(), colour.into()].map(|style| Rectangle::new(corners, style)))?;
        let bar = |y, reach: f64| [(x - reach, y), (x + reach, y)];
        let whiskers = [[(x, least), (x, lower)], [(x, upper), (x, greatest)], bar(least, 0.1), bar(greatest, 0.1)];
        chart.draw_series(whiskers.map(|ends| PathElement::new(ends, colour)))?;
        chart.draw_series([PathElement::new(bar(median, 0.25), colour.stroke_width(3))])?;
    }
    Ok(())
}

fn draw_stacks(chart: &mut Chart, series: &[Series]) -> Drawn {
    let mut tops = vec![0.0; series.first().map_or(0, |(_, values)| values.len())];
    for ((_, values), colour) in series.iter().zip(COLOURS) {
        chart.draw_series(present(values).filter(|&(_, height)| height > 0.0).map(|(x, height)| {
            let top = &mut tops[x as usize];
            *top += height;
            Rectangle::new([(x - 0.3, *top - height), (x + 0.3, *top)], colour.filled())
        }))?;
    }
    Ok(())
}

/// Earlier curves are wider, so that those which coincide can all be seen.
fn draw_curves(chart: &mut Chart, series: &[Series]) -> Drawn {
    for (((_, values), colour), index) in series.iter().zip(COLOURS).zip(0_u32..) {
        let width = 6_u32.saturating_sub(index * 2).max(2) - u32::from(index + 1 == COLOURS.len() as u32);
        chart.draw_series(LineSeries::new(present(values), colour.stroke_width(width)))?;
        chart.draw_series(present(values).map(|point| Circle::new(point, width / 2 + 2, colour.filled())))?;
    }
    Ok(())
}
