/* The operands of the LSTM and GRU block ops. */
#ifndef OPS_NN_RECURRENT_H
#define OPS_NN_RECURRENT_H

/* Of LSTMBlockCell. BlockLSTM has the sequence length before these. */
enum {
    LSTM_X,
    LSTM_CS_PREV,
    LSTM_H_PREV,
    LSTM_W,
    LSTM_WCI,
    LSTM_WCF,
    LSTM_WCO,
    LSTM_B,
    LSTM_INPUTS
};
enum { LSTM_I, LSTM_CS, LSTM_F, LSTM_O, LSTM_CI, LSTM_CO, LSTM_H, LSTM_OUTPUTS };
enum { LSTM_GATES = 4 };

enum { GRU_X, GRU_H_PREV, GRU_W_RU, GRU_W_C, GRU_B_RU, GRU_B_C };
enum { GRU_R, GRU_U, GRU_C, GRU_H, GRU_OUTPUTS };

#endif
