"""A perceptron against ARIMA on Gazprom (Lesik)."""
